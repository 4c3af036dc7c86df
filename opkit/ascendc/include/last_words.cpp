// On a fatal signal, or when time is up, tells the parent process where the code was.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include <initializer_list>

namespace {
int report;
char spare_stack[1 << 17];  // the signal may be for a stack that has overflowed

void Die(int signal, siginfo_t* info, void*) {
    dprintf(report, "%d %lu\n", signal, reinterpret_cast<unsigned long>(info->si_addr));
    void* frames[48];
    const int count = backtrace(frames, 48);
    // Frame 0 is this function, 1 the way back from it, and 2 the code that was interrupted.
    for (int index = 2; index < count; ++index) {
        Dl_info library;
        if (dladdr(frames[index], &library)) {
            const long offset =
                static_cast<char*>(frames[index]) - static_cast<char*>(library.dli_fbase);
            dprintf(report, "%lx %s\n", offset - (index > 2), library.dli_fname);
        }
    }
    _exit(1);
}
}  // namespace

extern "C" void opkit_report_signals(int file) {
    report = file;
    void* frame;
    backtrace(&frame, 1);  // loads the unwinder, which a signal handler must not do
    const stack_t stack{spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action{};
    action.sa_sigaction = Die;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGPROF}) {
        sigaction(signal, &action, nullptr);
    }
}
