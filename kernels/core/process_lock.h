// Locks around libraries whose state is one for the whole process. A fork waits for them all, since its
// child would otherwise inherit a lock that no thread is left to free, and a library in mid-call.
#ifndef WAVEGEN_PROCESS_LOCK_H
#define WAVEGEN_PROCESS_LOCK_H

// A thread that holds one may take only a later one, and must not fork.
typedef enum { LOCK_HDF5, LOCK_TEXT, LOCK_COUNT } ProcessLock;

void process_lock(ProcessLock lock);
void process_unlock(ProcessLock lock);

#endif
