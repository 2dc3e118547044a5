/** Spins in compiled Java. Prints "ready" once the compiler has had time. */
public class Spin {
    static int fibonacci(int n) {
        return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
    }

    public static void main(String[] arguments) {
        fibonacci(40);
        System.out.println("ready");
        while (fibonacci(30) > 0) {
        }
    }
}
