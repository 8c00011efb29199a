import java.util.stream.IntStream;

/** Compiled code that meets null pointers, a stack overflow, collections and other threads. */
public class Hot {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException error) {
            return -1;
        }
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) throws Exception {
        System.out.println(IntStream.range(0, 2000000).parallel()
                .map(i -> length(i % 100000 == 99999 ? null : Integer.toString(i))).sum());
        System.gc();
        try {
            descend(0);
        } catch (StackOverflowError error) {
            System.out.println("overflow");
        }
        System.out.println(new ProcessBuilder("true").start().waitFor());
    }
}
