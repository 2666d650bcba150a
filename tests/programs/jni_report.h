/* What the JNI test programs share: printing values and pending exceptions. */
#include <jni.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define J(function, ...) (*env)->function(env __VA_OPT__(,) __VA_ARGS__)
#define SAY(...) (printf(__VA_ARGS__), putchar('\n'), fflush(stdout))
#define SHOW(expression) SAY("%s = %lld", #expression, (long long) (expression))
#define PRINT(expression) print_object(env, #expression, (expression))
#define FAILS(statement) ((void) (statement), print_exception(env, #statement))

static void print_object(JNIEnv *env, const char *label, jobject object) {
    jclass string = J(FindClass, "java/lang/String");
    jmethodID value_of = J(GetStaticMethodID, string, "valueOf", "(Ljava/lang/Object;)Ljava/lang/String;");
    jstring text = J(CallStaticObjectMethod, string, value_of, object);
    const char *bytes = J(GetStringUTFChars, text, NULL);
    SAY("%s -> %s", label, bytes);
    J(ReleaseStringUTFChars, text, bytes);
}

static inline void print_exception(JNIEnv *env, const char *label) {
    jthrowable exception = J(ExceptionOccurred);
    J(ExceptionClear);
    print_object(env, label, exception);
}
