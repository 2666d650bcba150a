#include <jni.h>

#define NATIVE(type, name, ...) JNIEXPORT type Java_JniShapes_##name(JNIEnv *env, jobject self, __VA_ARGS__)
#define L(array) ((array) ? (*env)->GetArrayLength(env, array) : -1)
#define MIX(...) mix(env, self, (jlong[]) {__VA_ARGS__}, sizeof((jlong[]) {__VA_ARGS__}) / sizeof(jlong))

/* Depends on each value's place, and on whether the receiver is the class. */
static jlong mix(JNIEnv *env, jobject self, const jlong *values, int count) {
    jlong sum = (*env)->IsInstanceOf(env, self, (*env)->FindClass(env, "JniShapes"));
    for (int i = 0; i < count; i++) sum = sum * 10 + values[i];
    return sum;
}

NATIVE(jlong, two, jlong a, jobject b) { return MIX(a, L(b)); }
NATIVE(jlong, four, jint a, jobject b, jlong c, jobject d) { return MIX(a, L(b), c, L(d)); }
NATIVE(jlong, five, jlong a, jbyte b, jobject c, jlong d, jint e) { return MIX(a, b, L(c), d, e); }
NATIVE(jlong, eight, jlong a, jint b, jlong c, jobject d, jshort e, jobject f, jchar g, jlong h) {
    return MIX(a, b, c, L(d), e, L(f), g, h);
}
NATIVE(jlong, nine, jlong a, jint b, jlong c, jobject d, jshort e, jobject f, jchar g, jlong h, jobject i) {
    return MIX(a, b, c, L(d), e, L(f), g, h, L(i));
}
NATIVE(jint, scaled, jfloat a, jint b) { return a * b; }
NATIVE(jfloat, blended, jdouble a, jfloat b, jdouble c) { return MIX(a, b, c) + 0.5f; }
NATIVE(jlong, fourMixed, jfloat a, jlong b, jdouble c, jobject d, jint e, jfloat f, jlong g) {
    return MIX(a, b, c, L(d), e, f, g);
}
NATIVE(jdouble, fourMixedToDouble, jlong a, jfloat b, jobject c, jint d) { return MIX(a, b, L(c), d) + 0.5; }
NATIVE(jlong, eightMixed, jlong a, jdouble b, jint c, jint d, jint e, jfloat f, jobject g, jint h, jint i, jdouble j,
       jlong k) {
    return MIX(a, b, c, d, e, f, L(g), h, i, j, k);
}
NATIVE(jdouble, sixMixedToDouble, jint a, jint b, jint c, jint d, jfloat e, jobject f, jlong g) {
    return MIX(a, b, c, d, e, L(f), g) + 0.5;
}
NATIVE(jdouble, fourFloats, jfloat a, jdouble b, jfloat c, jdouble d) { return MIX(a, b, c, d) + 0.5; }

NATIVE(jobject, untidy, jobject a) {
    (*env)->PushLocalFrame(env, 1);
    (*env)->PushLocalFrame(env, 1);
    return (*env)->NewLocalRef(env, a);
}
