// One thread may call `exit` while others are compiling, and a host's static destructor may call
// dropjit later still. Both need LLVM's hundreds of static objects to stay alive, so this library
// registers no destructor at all. The linker redirects the library's calls of `__cxa_atexit` here,
// and marks the library as never to be unloaded. The host's own registrations are not affected.

// NOLINTNEXTLINE(readability-identifier-naming): the name is the linker's.
extern "C" int __wrap___cxa_atexit(void (* /*destructor*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
