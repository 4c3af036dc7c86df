import os

# BLAS's threads spin after NumPy's own products, which would count against the next launch.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"
