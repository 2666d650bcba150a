#include <pthread.h>

#include "jni_report.h"

static void call(JNIEnv *env, const char *name) {
    jclass self = J(FindClass, "JniData");
    J(CallStaticVoidMethod, self, J(GetStaticMethodID, self, name, "()V"));
}

static void dump(const void *data, size_t size) {
    for (size_t index = 0; index < size; index++) printf("%02x", ((const unsigned char *) data)[index]);
    SAY(".");
}

JNIEXPORT jstring Java_JniData_strings(JNIEnv *env, jclass self, jstring text) {
    jsize length = J(GetStringLength, text);
    SAY("%d %d %ld", length, J(GetStringUTFLength, text), (long) J(GetStringUTFLengthAsLong, text));
    const char *utf = J(GetStringUTFChars, text, NULL);
    dump(utf, strlen(utf));
    jstring copy = J(NewStringUTF, utf);
    J(ReleaseStringUTFChars, text, utf);
    const jchar *units = J(GetStringCritical, copy, NULL);
    dump(units, 2 * length);
    J(ReleaseStringCritical, copy, units);
    jchar buffer[8];
    memset(buffer, 0x55, sizeof buffer);
    J(GetStringRegion, text, 1, 2, buffer);
    dump(buffer, sizeof buffer);
    J(GetStringUTFRegion, text, 1, 3, (char *) buffer);
    dump(buffer, sizeof buffer);
    FAILS(J(GetStringRegion, text, 1, length, buffer));
    FAILS(J(GetStringUTFRegion, text, -1, 1, (char *) buffer));
    SHOW(J(NewStringUTF, NULL) == NULL);
    units = J(GetStringChars, copy, NULL);
    jstring result = J(NewString, units, length);
    J(ReleaseStringChars, copy, units);
    return result;
}

#define ARRAY(Name, type) { \
        type source[] = {1, 0, 1}, buffer[4]; \
        jarray array = J(New##Name##Array, 4); \
        PRINT(J(GetObjectClass, array)); \
        J(Set##Name##ArrayRegion, array, 1, 3, source); \
        type *elements = J(Get##Name##ArrayElements, array, NULL); \
        call(env, "collect"); \
        elements[0] = 1; \
        J(Release##Name##ArrayElements, array, elements, JNI_COMMIT); \
        elements[1] = 0; \
        J(Release##Name##ArrayElements, array, elements, JNI_ABORT); \
        elements = J(Get##Name##ArrayElements, array, NULL); \
        elements[3] = 0; \
        J(Release##Name##ArrayElements, array, elements, 0); \
        J(Get##Name##ArrayRegion, array, 0, 4, buffer); \
        dump(buffer, sizeof buffer); \
    }

JNIEXPORT void Java_JniData_arrays(JNIEnv *env, jclass self) {
    ARRAY(Boolean, jboolean) ARRAY(Byte, jbyte) ARRAY(Char, jchar) ARRAY(Short, jshort)
    ARRAY(Int, jint) ARRAY(Long, jlong) ARRAY(Float, jfloat) ARRAY(Double, jdouble)
    jint buffer[2];
    jarray ints = J(NewIntArray, 2);
    FAILS(J(GetIntArrayRegion, ints, 2, 0, NULL));
    FAILS(J(GetIntArrayRegion, ints, 1, 2, buffer));
    FAILS(J(SetIntArrayRegion, ints, 0, -1, buffer));
    FAILS(J(SetIntArrayRegion, ints, 0x7fffffff, 2, buffer));
    FAILS(J(NewIntArray, -1));
    jarray texts = J(NewObjectArray, 2, J(FindClass, "java/lang/String"), J(NewStringUTF, "initial"));
    J(SetObjectArrayElement, texts, 0, NULL);
    PRINT(J(GetObjectArrayElement, texts, 0));
    PRINT(J(GetObjectArrayElement, texts, 1));
    FAILS(J(GetObjectArrayElement, texts, -1));
    FAILS(J(SetObjectArrayElement, texts, 2, NULL));
    FAILS(J(SetObjectArrayElement, texts, 1, ints));
    FAILS(J(SetObjectArrayElement, J(NewObjectArray, 1, J(GetObjectClass, texts), NULL), 0, self));
    FAILS(J(SetObjectArrayElement, J(NewObjectArray, 1, J(GetObjectClass, ints), NULL), 0, self));
}

JNIEXPORT void Java_JniData_addTo(JNIEnv *env, jclass self, jarray sums, jarray terms) {
    jsize length = J(GetArrayLength, sums);
    jint *to = J(GetPrimitiveArrayCritical, sums, NULL), *from = J(GetPrimitiveArrayCritical, terms, NULL);
    for (jsize index = 0; index < length; index++) to[index] += from[index];
    J(ReleasePrimitiveArrayCritical, terms, from, JNI_ABORT);
    J(ReleasePrimitiveArrayCritical, sums, to, 0);
}

JNIEXPORT void Java_JniData_references(JNIEnv *env, jclass self) {
    jobject local = J(NewStringUTF, "kept"), global = J(NewGlobalRef, local), weak = J(NewWeakGlobalRef, local);
    SAY("%d %d %d %d %d", J(GetObjectRefType, NULL), J(GetObjectRefType, self), J(GetObjectRefType, local),
        J(GetObjectRefType, global), J(GetObjectRefType, weak));
    J(DeleteLocalRef, local);
    call(env, "collect");
    SHOW(J(IsSameObject, weak, global));
    PRINT(weak);
    J(DeleteGlobalRef, global);
    J(DeleteWeakGlobalRef, weak);

    SHOW(J(PushLocalFrame, 4));
    weak = J(NewWeakGlobalRef, J(NewIntArray, 1));
    SHOW(J(PushLocalFrame, 4));
    jobject survivor = J(PopLocalFrame, J(PopLocalFrame, J(NewStringUTF, "survivor")));
    call(env, "collect");
    PRINT(survivor);
    SHOW(J(IsSameObject, weak, NULL));
    SHOW(J(NewLocalRef, weak) == NULL && J(NewGlobalRef, weak) == NULL);
    J(DeleteWeakGlobalRef, weak);
    SHOW(J(EnsureLocalCapacity, 5000));
    SHOW(J(EnsureLocalCapacity, -1));

    jobject many[1000];
    for (int index = 0; index < 1000; index++) many[index] = J(NewByteArray, index);
    for (int index = 0; index < 1000; index += 2) J(DeleteLocalRef, many[index]);
    for (int index = 0; index < 1000; index += 2) many[index] = J(NewByteArray, index);
    call(env, "collect");
    int intact = 0;
    for (int index = 0; index < 1000; index++) intact += J(GetArrayLength, many[index]) == index;
    SHOW(intact);
}

JNIEXPORT void Java_JniData_exceptions(JNIEnv *env, jclass self) {
    jclass type = J(FindClass, "java/lang/IllegalStateException");
    FAILS(J(ThrowNew, type, NULL));
    FAILS(J(MonitorExit, self));
    FAILS(J(MonitorEnter, NULL));
    J(ThrowNew, type, "described");
    J(ExceptionDescribe);
    SHOW(J(ExceptionCheck));
    SHOW(J(ThrowNew, type, "pending"));
    call(env, "collect");
    SHOW(J(GetStringLength, J(NewStringUTF, "four")));
    SHOW(J(ExceptionCheck));
    jthrowable pending = J(ExceptionOccurred);
    FAILS(J(NewIntArray, -2));
    SHOW(J(Throw, pending));
}

JNIEXPORT jobject Java_JniData_buffers(JNIEnv *env, jclass self, jobject direct, jobject heap) {
    static char memory[] = {5, 6, 7};
    SHOW(((char *) J(GetDirectBufferAddress, direct))[1]);
    SHOW(J(GetDirectBufferCapacity, direct));
    SHOW(J(GetDirectBufferAddress, heap) == NULL);
    SHOW(J(GetDirectBufferCapacity, heap));
    FAILS(J(NewDirectByteBuffer, memory, -1));
    return J(NewDirectByteBuffer, memory, sizeof memory);
}

JNIEXPORT jobject Java_JniData_define(JNIEnv *env, jclass self, jobject loader, jarray file) {
    jbyte *bytes = J(GetByteArrayElements, file, NULL);
    FAILS(J(DefineClass, "Other", loader, bytes, J(GetArrayLength, file)));
    FAILS(J(DefineClass, NULL, loader, bytes, 3));
    jclass type = J(DefineClass, NULL, loader, bytes, J(GetArrayLength, file));
    J(ReleaseByteArrayElements, file, bytes, JNI_ABORT);
    return J(AllocObject, type);
}

static JavaVM *vm;
static jobject shared_group, shared_lock;

static void *attach(void *unused) {
    JNIEnv *env;
    SHOW((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8));
    SHOW((*vm)->AttachCurrentThread(vm, (void **) &env, NULL));
    call(env, "describeThread");
    SHOW((*vm)->DetachCurrentThread(vm));
    SHOW((*vm)->DetachCurrentThread(vm));
    JavaVMAttachArgs arguments = {JNI_VERSION_1_2, "attached", shared_group};
    SHOW((*vm)->AttachCurrentThreadAsDaemon(vm, (void **) &env, &arguments));
    call(env, "describeThread");
    SHOW(J(MonitorEnter, shared_lock));
    SHOW((*vm)->DetachCurrentThread(vm));
    return NULL;
}

JNIEXPORT void Java_JniData_threads(JNIEnv *env, jclass self, jobject group, jobject lock) {
    void *same;
    JavaVM *created;
    jsize count;
    J(GetJavaVM, &vm);
    SHOW(JNI_GetCreatedJavaVMs(&created, 1, &count) == JNI_OK && count == 1 && created == vm);
    SHOW((*vm)->AttachCurrentThread(vm, &same, NULL) == JNI_OK && same == env);
    SHOW((*vm)->GetEnv(vm, &same, 0x00ff0000));
    SHOW((*vm)->DetachCurrentThread(vm));
    SHOW(J(MonitorEnter, lock));
    SHOW(J(MonitorExit, lock));
    shared_group = J(NewGlobalRef, group);
    shared_lock = J(NewGlobalRef, lock);
    pthread_t thread;
    pthread_create(&thread, NULL, attach, NULL);
    pthread_join(thread, NULL);
}

JNIEXPORT jboolean Java_JniData_isVirtual(JNIEnv *env, jclass self, jobject thread) { return J(IsVirtualThread, thread); }

JNIEXPORT jint Java_JniData_setLocked(JNIEnv *env, jclass self, jobject lock, jboolean locked) {
    return locked ? J(MonitorEnter, lock) : J(MonitorExit, lock);
}
