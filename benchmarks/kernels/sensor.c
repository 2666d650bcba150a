// The native half of general/NativeCalls.java.
#include <jni.h>

enum { MAX_LENGTH = 64 };

static jfieldID threshold;
static jmethodID on_alarm;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8) != JNI_OK) return JNI_ERR;
    jclass owner = (*env)->FindClass(env, "NativeCalls");
    if (!owner || !(threshold = (*env)->GetFieldID(env, owner, "threshold", "I"))) return JNI_ERR;
    on_alarm = (*env)->GetMethodID(env, owner, "onAlarm", "(I)V");
    return on_alarm ? JNI_VERSION_1_8 : JNI_ERR;
}

static jsize clipped(jsize length) { return length < MAX_LENGTH ? length : MAX_LENGTH; }

JNIEXPORT jint JNICALL Java_NativeCalls_calibrate(JNIEnv *env, jclass owner, jint raw, jdouble gain) {
    return (jint)(raw * gain) + 3;
}

JNIEXPORT jlong JNICALL Java_NativeCalls_sum(JNIEnv *env, jclass owner, jintArray array) {
    jsize length = (*env)->GetArrayLength(env, array);
    jint *values = (*env)->GetPrimitiveArrayCritical(env, array, NULL);
    if (!values) return 0;
    jlong sum = 0;
    for (jsize i = 0; i < length; i++) sum += values[i];
    (*env)->ReleasePrimitiveArrayCritical(env, array, values, JNI_ABORT);
    return sum;
}

JNIEXPORT jstring JNICALL Java_NativeCalls_reverse(JNIEnv *env, jclass owner, jstring name) {
    char reversed[MAX_LENGTH + 1] = {0};
    jsize length = clipped((*env)->GetStringUTFLength(env, name));
    const char *text = (*env)->GetStringUTFChars(env, name, NULL);
    if (!text) return NULL;
    for (jsize i = 0; i < length; i++) reversed[i] = text[length - 1 - i];
    (*env)->ReleaseStringUTFChars(env, name, text);
    return (*env)->NewStringUTF(env, reversed);
}

JNIEXPORT void JNICALL Java_NativeCalls_scan(JNIEnv *env, jobject self, jintArray array) {
    jint values[MAX_LENGTH];
    jsize length = clipped((*env)->GetArrayLength(env, array));
    (*env)->GetIntArrayRegion(env, array, 0, length, values);
    jint limit = (*env)->GetIntField(env, self, threshold);
    for (jsize i = 0; i < length; i++) {
        if (values[i] <= limit) continue;
        (*env)->CallVoidMethod(env, self, on_alarm, values[i]);
        if ((*env)->ExceptionCheck(env)) return;
    }
}
