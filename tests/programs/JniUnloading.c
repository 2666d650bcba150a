#include "jni_report.h"

static jweak found_on_load;

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    PRINT(found_on_load = J(NewWeakGlobalRef, J(FindClass, "JniUnloading$Owner")));
    return JNI_VERSION_1_8;
}

JNIEXPORT void JNI_OnUnload(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8);
    SHOW(J(IsSameObject, found_on_load, NULL));
}

JNIEXPORT jboolean Java_JniUnloading_00024Owner_findsItself(JNIEnv *env, jclass self) {
    return J(IsSameObject, self, found_on_load) && J(IsSameObject, self, J(FindClass, "JniUnloading$Owner"));
}
