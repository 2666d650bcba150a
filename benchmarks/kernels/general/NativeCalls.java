import java.util.Random;

/** JNI, with ../sensor.c: plain calls, arrays, strings, fields and calls back into Java. */
public class NativeCalls implements Kernel {
    static {
        System.loadLibrary("sensor");
    }

    private final int[] readings = new Random(18).ints(32, 0, 1000).toArray();
    private int threshold;
    private long alarms;

    private static native int calibrate(int raw, double gain);
    private static native long sum(int[] values);
    private static native String reverse(String name);
    private native void scan(int[] values);

    private void onAlarm(int reading) { alarms += reading; }

    public long round() {
        long checksum = alarms = 0;
        for (int batch = 0; batch < 15_000; batch++) {
            for (int reading : readings) checksum += calibrate(reading, 1.5);
            threshold = 800 + batch % 200;
            scan(readings);
            checksum += sum(readings) + reverse("sensor-" + batch).hashCode();
        }
        return checksum + alarms;
    }
}
