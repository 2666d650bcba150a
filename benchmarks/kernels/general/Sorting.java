import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Random;

/** The library's sorts of objects and of numbers, a heap sort, and binary searches. */
public class Sorting implements Kernel {
    record Employee(String name, int department, double salary) {}

    private static final Comparator<Employee> ORDER = Comparator.comparingInt(Employee::department)
        .thenComparing(Employee::name).thenComparing(Comparator.comparingDouble(Employee::salary).reversed());
    private final List<Employee> staff = new ArrayList<>();
    private final int[] numbers = new Random(11).ints(40_000).toArray();

    public Sorting() {
        Random random = new Random(12);
        for (String name : Samples.words(15_000, 3000)) staff.add(new Employee(name, random.nextInt(20), random.nextDouble(9000)));
    }

    public long round() {
        List<Employee> sorted = new ArrayList<>(staff);
        sorted.sort(ORDER);
        int[] byLibrary = numbers.clone(), byHeap = numbers.clone();
        Arrays.sort(byLibrary);
        heapSort(byHeap);
        long checksum = sorted.get(sorted.size() / 2).name().hashCode() + Arrays.hashCode(byHeap);
        for (int number : numbers) checksum = checksum * 31 + Arrays.binarySearch(byLibrary, number);
        return checksum;
    }

    private static void heapSort(int[] values) {
        for (int i = values.length / 2 - 1; i >= 0; i--) sink(values, i, values[i], values.length);
        for (int end = values.length - 1; end > 0; end--) {
            int last = values[end];
            values[end] = values[0];
            sink(values, 0, last, end);
        }
    }

    private static void sink(int[] heap, int at, int value, int size) {
        for (int child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
            if (child + 1 < size && heap[child + 1] > heap[child]) child++;
            if (heap[child] <= value) break;
            heap[at] = heap[child];
        }
        heap[at] = value;
    }
}
