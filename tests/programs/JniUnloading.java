import java.net.URL;
import java.net.URLClassLoader;

/** A native library belongs to one class loader, and is unloaded with it. */
public class JniUnloading {
    public static class Owner implements Runnable {
        static native boolean findsItself();

        @Override public void run() {
            System.loadLibrary("JniUnloading");
            System.out.println(findsItself());
        }
    }

    static void loadInNewLoader() throws Exception {
        URL classes = JniUnloading.class.getProtectionDomain().getCodeSource().getLocation();
        var loader = new URLClassLoader(new URL[] {classes}, null);
        ((Runnable) loader.loadClass("JniUnloading$Owner").getConstructor().newInstance()).run();
        try {
            new Owner().run();
        } catch (UnsatisfiedLinkError error) {
            System.out.println(error.getMessage().endsWith("already loaded in another classloader"));
        }
        loader.close();
    }

    public static void main(String[] arguments) throws Exception {
        loadInNewLoader();
        for (int attempt = 0; attempt < 200; attempt++) {
            System.gc();
            try {
                new Owner().run();
                return;
            } catch (UnsatisfiedLinkError stillLoaded) {
                Thread.sleep(20);
            }
        }
        System.out.println("never unloaded");
    }
}
