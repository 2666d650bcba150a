#include "jni_report.h"

#define PRIMITIVES(X) \
    X(Boolean, jboolean, z, "Z", JNI_TRUE) X(Byte, jbyte, b, "B", -100) X(Char, jchar, c, "C", 40000) \
    X(Short, jshort, s, "S", -30000) X(Int, jint, i, "I", -2000000000) X(Long, jlong, j, "J", -(1LL << 50)) \
    X(Float, jfloat, f, "F", 1.25f) X(Double, jdouble, d, "D", -2.5e100)

#define WITH_LIST(Name, type, member, letter, sample) \
    static void list##Name(JNIEnv *env, jobject object, jclass base, jmethodID method, jmethodID statik, ...) { \
        va_list list; \
        va_start(list, statik); \
        SAY("list %g", (double) J(Call##Name##MethodV, object, method, list)); \
        SAY("list %g", (double) J(CallNonvirtual##Name##MethodV, object, base, method, list)); \
        SAY("list %g", (double) J(CallStatic##Name##MethodV, base, statik, list)); \
        va_end(list); \
    }
PRIMITIVES(WITH_LIST)

JNIEXPORT void Java_JniCalls_calls(JNIEnv *env, jclass self, jobject object) {
    jclass base = J(FindClass, "JniCalls$Base"), greeter = J(FindClass, "JniCalls$Greeter");
#define CALL(Name, type, member, letter, sample) { \
        jmethodID method = J(GetMethodID, base, "m", "(" letter ")" letter); \
        jmethodID statik = J(GetStaticMethodID, base, "s", "(" letter ")" letter); \
        jvalue value = {.j = -1}; \
        value.member = sample; \
        SAY(#Name " %.17g %.17g %.17g", (double) J(Call##Name##Method, object, method, value.member), \
            (double) J(CallNonvirtual##Name##Method, object, base, method, value.member), \
            (double) J(CallStatic##Name##Method, base, statik, value.member)); \
        SAY(#Name " %.17g %.17g %.17g", (double) J(Call##Name##MethodA, object, method, &value), \
            (double) J(CallNonvirtual##Name##MethodA, object, base, method, &value), \
            (double) J(CallStatic##Name##MethodA, base, statik, &value)); \
        list##Name(env, object, base, method, statik, value.member); \
    }
    PRIMITIVES(CALL)
    const char *text = "()Ljava/lang/String;";
    PRINT(J(CallObjectMethod, object, J(GetMethodID, greeter, "name", text)));
    PRINT(J(CallObjectMethod, object, J(GetMethodID, base, "greet", text)));
    PRINT(J(CallObjectMethod, object, J(GetMethodID, base, "secret", text)));
    PRINT(J(CallNonvirtualObjectMethod, object, base, J(GetMethodID, base, "name", text)));
    FAILS(J(CallVoidMethod, object, J(GetMethodID, base, "fail", "()V")));
    jmethodID constructor = J(GetMethodID, base, "<init>", "(FJLjava/lang/String;)V");
    jvalue values[] = {{.f = 3}, {.j = 4}, {.l = NULL}};
    PRINT(J(NewObject, base, constructor, 1.5f, (jlong) 2, J(NewStringUTF, "text")));
    PRINT(J(NewObjectA, base, constructor, values));
    jobject blank = J(AllocObject, base);
    PRINT(blank);
    J(CallNonvirtualVoidMethodA, blank, base, constructor, values);
    PRINT(blank);
    FAILS(J(AllocObject, greeter));
}

JNIEXPORT void Java_JniCalls_fields(JNIEnv *env, jclass self, jobject object) {
    jclass type = J(GetObjectClass, object);
#define FIELD(Name, ctype, member, letter, sample) { \
        jfieldID field = J(GetFieldID, type, letter, letter), statik = J(GetStaticFieldID, type, "s" letter, letter); \
        J(Set##Name##Field, object, field, sample); \
        J(SetStatic##Name##Field, type, statik, sample); \
        SAY(#Name " %.17g %.17g", (double) J(Get##Name##Field, object, field), \
            (double) J(GetStatic##Name##Field, type, statik)); \
    }
    PRIMITIVES(FIELD)
    jfieldID field = J(GetFieldID, type, "L", "Ljava/lang/Object;");
    jfieldID statik = J(GetStaticFieldID, type, "sL", "Ljava/lang/Object;");
    SHOW(J(GetObjectField, object, field) == NULL);
    J(SetObjectField, object, field, self);
    J(SetStaticObjectField, type, statik, J(GetObjectField, object, field));
    PRINT(J(GetStaticObjectField, type, statik));
    J(SetBooleanField, object, J(GetFieldID, type, "Z", "Z"), 2);
    PRINT(object);
    PRINT(J(ToReflectedField, type, field, JNI_FALSE));
    SHOW(J(FromReflectedField, J(ToReflectedField, type, statik, JNI_TRUE)) == statik);
}

JNIEXPORT void Java_JniCalls_lookups(JNIEnv *env, jclass self, jobject object) {
    jclass type = J(GetObjectClass, object), greeter = J(FindClass, "JniCalls$Greeter");
    FAILS(J(GetMethodID, type, "toString", "()V"));
    FAILS(J(GetMethodID, type, "s", "(I)I"));
    FAILS(J(GetStaticMethodID, type, "m", "(I)I"));
    FAILS(J(GetMethodID, type, "<init>", "(FJLjava/lang/String;)V"));
    FAILS(J(GetFieldID, type, "sI", "I"));
    FAILS(J(GetFieldID, type, "toString", "I"));
    FAILS(J(GetStaticFieldID, type, "I", "I"));
    FAILS(J(FindClass, "no/Such"));
    FAILS(J(FindClass, "java.lang.String"));
    FAILS(J(FindClass, "JniCalls.Base"));
    FAILS(J(FindClass, ""));
    PRINT(J(FindClass, "[[LJniCalls;"));
    PRINT(J(FindClass, "Ljava/lang/String;"));
    PRINT(J(GetSuperclass, type));
    PRINT(J(GetSuperclass, greeter));
    PRINT(J(GetSuperclass, J(FindClass, "[I")));
    PRINT(J(GetModule, J(FindClass, "java/lang/String")));
    SHOW(J(IsAssignableFrom, type, greeter));
    SHOW(J(IsAssignableFrom, greeter, type));
    SHOW(J(IsInstanceOf, object, self));
    SHOW(J(IsInstanceOf, NULL, self));
    jmethodID method = J(GetMethodID, greeter, "hashCode", "()I");
    PRINT(J(ToReflectedMethod, type, method, JNI_FALSE));
    PRINT(J(ToReflectedMethod, type, J(GetMethodID, type, "<init>", "()V"), JNI_FALSE));
    SHOW(J(FromReflectedMethod, J(ToReflectedMethod, type, method, JNI_FALSE)) == method);
    FAILS(J(RegisterNatives, self, &(JNINativeMethod) {"toString", "()V", NULL}, 1));
    FAILS(J(RegisterNatives, self, &(JNINativeMethod) {"recurseInJava", "(I)I", NULL}, 1));
}

JNIEXPORT void Java_JniCalls_forward(JNIEnv *env, jclass self, jbyte a, jfloat b, jlong c, jdouble d, jobject e,
        jchar f, jfloat g, jfloat h, jint i, jdouble j, jshort k, jdouble l, jfloat m, jdouble n, jboolean o, jfloat p,
        jdouble q, jobject r) {
    jmethodID many = J(GetStaticMethodID, self, "many", "(BFJDLjava/lang/Object;CFFIDSDFDZFDLjava/lang/Object;)V");
    J(CallStaticVoidMethod, self, many, a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r);
}

/* These leave bits above their result's width in the register. */
JNIEXPORT jint Java_JniCalls_wideBoolean(JNIEnv *env, jclass self, jint bits) { return bits; }
JNIEXPORT jint Java_JniCalls_wideByte(JNIEnv *env, jclass self, jint bits) { return bits; }
JNIEXPORT jint Java_JniCalls_wideChar(JNIEnv *env, jclass self, jint bits) { return bits; }
JNIEXPORT jint Java_JniCalls_wideShort(JNIEnv *env, jclass self, jint bits) { return bits; }

JNIEXPORT jfloat Java_JniCalls_overloaded__F(JNIEnv *env, jclass self, jfloat v) { return -v; }

JNIEXPORT jdouble Java_JniCalls_overloaded___3DLjava_lang_String_2(JNIEnv *env, jclass self, jarray v, jstring s) {
    return J(GetArrayLength, v) + (s == NULL ? 0.5 : 0);
}

JNIEXPORT jint Java_JniCalls_under_1score_00024_000e9(JNIEnv *env, jclass self) { return J(GetVersion); }

JNIEXPORT jint Java_JniCalls_registered(JNIEnv *env, jclass self) { return 1; }

static jint replacement(JNIEnv *env, jclass self) { return 2; }

JNIEXPORT void Java_JniCalls_register(JNIEnv *env, jclass self, jboolean on) {
    SHOW(on ? J(RegisterNatives, self, &(JNINativeMethod) {"registered", "()I", replacement}, 1) : J(UnregisterNatives, self));
}

JNIEXPORT jboolean Java_JniCalls_locked(JNIEnv *env, jobject self) {
    jclass thread = J(FindClass, "java/lang/Thread");
    return J(CallStaticBooleanMethod, thread, J(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z"), self);
}

JNIEXPORT jint Java_JniCalls_recurse(JNIEnv *env, jclass self, jint depth) {
    return J(CallStaticIntMethod, self, J(GetStaticMethodID, self, "recurseInJava", "(I)I"), depth);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    SHOW((*vm)->GetEnv(vm, (void **) &env, JNI_VERSION_1_8));
    PRINT(J(FindClass, "JniCalls$Derived"));
    return JNI_VERSION_24;
}
