/** Sleeps in compiled Java, and reads in native code. Prints "ready" once it is compiled. */
public class Nap {
    static void nap(long milliseconds) throws InterruptedException {
        Thread.sleep(milliseconds);
    }

    static void listen() {
        try {
            new java.io.FileInputStream(java.io.FileDescriptor.in).read();
        } catch (java.io.IOException error) {
            System.exit(1);
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        new Thread(Nap::listen).start();
        for (int i = 0; i < 1000; i++) {
            nap(1);
        }
        System.out.println("ready");
        while (true) {
            nap(200);
        }
    }
}
