// The native half of the kernels in native/, which time little but the calls.
#include <jni.h>

JNIEXPORT jint JNICALL Java_JniCall_add(JNIEnv *env, jclass owner, jint a, jint b) { return a + b; }

JNIEXPORT int add(int a, int b) { return a + b; }

JNIEXPORT int fold(int (*step)(int, int), int count) {
    int sum = 0;
    for (int i = 0; i < count; i++) sum = step(sum, i);
    return sum;
}
