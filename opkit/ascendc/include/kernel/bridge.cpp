// The part of the bridge that every kernel shares. opkit/ascendc/kernel/bridge.py is its other end.
#include "kernel/bridge.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include "kernel/bridge_parts.h"

// Of Python's stable ABI. They are declared here so that no development headers are needed.
extern "C" {
struct PyObject;
PyObject* PyBytes_FromStringAndSize(const char*, ssize_t);
PyObject* PyDict_GetItem(PyObject*, PyObject*);
int PyDict_SetItem(PyObject*, PyObject*, PyObject*);
PyObject* PyFloat_FromDouble(double);
unsigned long long PyLong_AsUnsignedLongLongMask(PyObject*);
PyObject* PyLong_FromLongLong(long long);
PyObject* PyLong_FromUnsignedLongLong(unsigned long long);
PyObject* PyObject_CallFunctionObjArgs(PyObject*, ...);
PyObject* PyObject_CallObject(PyObject*, PyObject*);
PyObject* PyObject_Type(PyObject*);
PyObject* PyTuple_GetItem(PyObject*, ssize_t);
PyObject* PyTuple_New(ssize_t);
int PyTuple_SetItem(PyObject*, ssize_t, PyObject*);
ssize_t PyTuple_Size(PyObject*);
void Py_DecRef(PyObject*);
void Py_IncRef(PyObject*);
extern PyObject PyTuple_Type, _Py_NoneStruct;
}

namespace {
constexpr int kMostArguments = 48, kMostWords = 256, kMostFrames = 24;

struct Argument {
    char tag;
    const char* text;
    int words;
};

struct Running : opkit::Core {
    PyObject* model;
    const void* frame;  // that of opkit_run
    jmp_buf way_out;
};

PyObject *steps, *learn, *take_accesses;

// The call that is being sent.
const char* adapter;
Argument arguments[kMostArguments];
uint64_t words[kMostWords], frames[kMostFrames];
int argument_count, word_count, frame_count;
uint64_t key;

Running* Self() { return static_cast<Running*>(opkit::core); }

// No exception can pass through C++. So the core jumps out, and ctypes raises it from there.
PyObject* Checked(PyObject* result) {
    if (!result) longjmp(Self()->way_out, 1);
    return result;
}

PyObject* Bytes(const void* data, size_t size) {
    return Checked(PyBytes_FromStringAndSize(static_cast<const char*>(data), size));
}

// Calls Python with the running core and one or two more arguments, and lets go of those.
PyObject* Apply(PyObject* function, PyObject* first, PyObject* second = nullptr) {
    PyObject* const result =
        PyObject_CallFunctionObjArgs(function, Self()->model, first, second, nullptr);
    Py_DecRef(first);
    Py_DecRef(second);
    return Checked(result);
}

void Mix(uint64_t value) { key = ((key << 23 | key >> 41) ^ value) * 0x9E3779B97F4A7C15; }

// Its adapter, its stack, and then a line for each argument.
PyObject* Description() {
    static char text[1 << 14];
    char* end = text + sprintf(text, "%.200s\n", adapter);
    for (int i = 0; i < frame_count; ++i) end += sprintf(end, "%lu ", frames[i]);
    for (int i = 0; i < argument_count; ++i) {
        const Argument& argument = arguments[i];
        end += sprintf(end, "\n%c %d %.200s", argument.tag, argument.words, argument.text);
    }
    return Bytes(text, end - text);
}

// The key stands for all that is the same each time, so Python makes a function for it only once.
PyObject* Step() {
    static struct {
        uint64_t key;
        PyObject* step;
    } recent[1 << 8];
    auto& known = recent[key >> 56];
    if (known.key == key) return known.step;
    PyObject* const name = Checked(PyLong_FromLongLong(key >> 4));
    PyObject* step = PyDict_GetItem(steps, name);
    if (!step) {
        PyDict_SetItem(steps, name, step = Apply(learn, Description()));
        Py_DecRef(step);
    }
    Py_DecRef(name);
    known = {key, step};
    return step;
}

// The running core, and then each word as a number.
PyObject* Values() {
    PyObject* const values = Checked(PyTuple_New(1 + word_count));
    Py_IncRef(Self()->model);
    PyTuple_SetItem(values, 0, Self()->model);
    for (int i = 0, at = 0; i < argument_count; ++i) {
        const char tag = arguments[i].tag;
        for (const int stop = at + arguments[i].words; at < stop; ++at) {
            PyObject* const value = tag == 'd'
                                        ? PyFloat_FromDouble(__builtin_bit_cast(double, words[at]))
                                    : tag == 'Q' ? PyLong_FromUnsignedLongLong(words[at])
                                                 : PyLong_FromLongLong(words[at]);
            PyTuple_SetItem(values, 1 + at, Checked(value));
        }
    }
    return values;
}

// An adapter gives None, an int or a tuple of ints.
void Unpack(PyObject* result) {
    if (result != &_Py_NoneStruct) {
        PyObject* const type = PyObject_Type(result);
        const bool is_tuple = type == &PyTuple_Type;
        for (ssize_t i = is_tuple ? PyTuple_Size(result) : 1; i--;) {
            words[i] =
                PyLong_AsUnsignedLongLongMask(is_tuple ? PyTuple_GetItem(result, i) : result);
        }
        Py_DecRef(type);
    }
    Py_DecRef(result);
}

// What an uninitialised local holds must not depend on what Python last did with the stack.
__attribute__((noinline)) void ClearStack() {
    char stack[1 << 16];
    explicit_bzero(stack, sizeof stack);
}
}  // namespace

extern "C" {
void opkit_enter(uint8_t** arguments);

void opkit_connect(PyObject* known, PyObject* on_new_call, PyObject* on_accesses, uint64_t start,
                   uint64_t size) {
    steps = known, learn = on_new_call, take_accesses = on_accesses;
    opkit::arena = start, opkit::arena_size = size;
    Dl_info info;
    dladdr(words, &info);
    opkit::library = reinterpret_cast<uint64_t>(info.dli_fbase);
}

void opkit_run(PyObject* model, int64_t index, int64_t count, uint8_t* workspace,
               uint64_t tiling_size, uint8_t** tensors) {
    Running running{{index, count, workspace, tiling_size}, model, __builtin_frame_address(0)};
    opkit::core = &running;
    if (setjmp(running.way_out)) return;
    ClearStack();
    opkit_enter(tensors);
    opkit::FlushAccesses();
}
}

namespace opkit {
Core* core;

int Trace(const Frame* frame, uint64_t* offsets, int most) {
    int count = 0;
    for (; frame < Self()->frame && count < most; frame = frame->caller) {
        offsets[count++] = Offset(frame->return_address);
    }
    return count;
}

void SendAccesses(const void* origins, size_t origin_bytes, const void* accesses,
                  size_t access_bytes) {
    Py_DecRef(Apply(take_accesses, Bytes(origins, origin_bytes), Bytes(accesses, access_bytes)));
}

void Fetch(void* to, size_t size, const uint8_t* tiling, size_t offset) {
    for (size_t i = 0; i < size; ++i) {
        static_cast<uint8_t*>(to)[i] = offset + i < core->tiling_size ? tiling[offset + i] : 0xFF;
    }
}

void Begin(const char* name) {
    FlushAccesses();
    adapter = name;
    argument_count = word_count = 0;
    key = Offset(name);
}

void PutWords(char tag, const char* text, const void* given, int count) {
    arguments[argument_count++] = {tag, text, count};
    Mix(Offset(text) + tag);
    for (int i = 0; i < count; ++i) words[word_count++] = static_cast<const uint64_t*>(given)[i];
}

const uint64_t* Send() {
    Running* const self = Self();
    frame_count = Trace(static_cast<Frame*>(__builtin_frame_address(0)), frames, kMostFrames);
    for (int i = 0; i < frame_count; ++i) Mix(frames[i]);
    PyObject *const step = Step(), *const values = Values();
    PyObject* const result = PyObject_CallObject(step, values);
    core = self;  // other cores have run meanwhile, if this was a barrier
    Py_DecRef(values);
    Unpack(Checked(result));
    return words;
}
}  // namespace opkit
