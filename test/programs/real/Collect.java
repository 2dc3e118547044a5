import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Garbage, and faults that the JVM handles. Starts at a line on stdin; ends when stdin does. */
public class Collect {
    static int overflow(int depth) {
        return overflow(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.in.read();
        System.out.println(IntStream.range(0, 2_000_000).parallel().mapToObj(Integer::toString)
                .collect(Collectors.groupingBy(String::length, Collectors.counting())));
        try {
            overflow(0);
        } catch (StackOverflowError error) {
            System.out.println("overflow");
        }
        System.out.println(new ProcessBuilder("sh", "-c", "exit 4").start().waitFor());
        System.out.println("done");
        System.in.readAllBytes();
    }
}
