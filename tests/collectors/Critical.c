#include <jni.h>
#include <semaphore.h>

static sem_t held, released;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    sem_init(&held, 0, 0);
    sem_init(&released, 0, 0);
    return JNI_VERSION_1_8;
}

JNIEXPORT void Java_Critical_fillWhenReleased(JNIEnv *env, jclass type, jintArray array) {
    jint *elements = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    sem_post(&held);
    while (sem_wait(&released)) {}
    for (int i = 0; i < 4; i++) elements[i] = i + 1;
    (*env)->ReleasePrimitiveArrayCritical(env, array, elements, 0);
}

JNIEXPORT void Java_Critical_awaitHeld(JNIEnv *env, jclass type) {
    while (sem_wait(&held)) {}
}

JNIEXPORT void Java_Critical_release(JNIEnv *env, jclass type) {
    sem_post(&released);
}
