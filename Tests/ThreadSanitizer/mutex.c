// Shows the thread sanitizer the whole of Swift's Mutex.
//
// An uncontended lock is an inlined atomic operation, which the sanitizer sees. A contended one goes through
// libswiftSynchronization, which is not instrumented, and then what the lock guards is reported as a race. The linker's
// --wrap puts these functions around the two slow paths. They declare only the ordering that the lock really gives, on
// the same address as the atomic operations, so nothing is suppressed.

#include <stdint.h>

#define LOCK_SLOW "$s15Synchronization12_MutexHandleV9_lockSlowyys6UInt32VF"
#define UNLOCK_SLOW "$s15Synchronization12_MutexHandleV11_unlockSlowyyF"
#define SWIFT __attribute__((swiftcall))
#define SELF __attribute__((swift_context))

void __tsan_acquire(void *address);
void __tsan_release(void *address);

SWIFT void real_lock(uint32_t thread, SELF void *mutex) __asm__("__real_" LOCK_SLOW);
SWIFT void real_unlock(SELF void *mutex) __asm__("__real_" UNLOCK_SLOW);
SWIFT void lock(uint32_t thread, SELF void *mutex) __asm__("__wrap_" LOCK_SLOW);
SWIFT void unlock(SELF void *mutex) __asm__("__wrap_" UNLOCK_SLOW);

SWIFT void lock(uint32_t thread, SELF void *mutex) {
    real_lock(thread, mutex);
    __tsan_acquire(mutex);
}

SWIFT void unlock(SELF void *mutex) {
    __tsan_release(mutex);
    real_unlock(mutex);
}
