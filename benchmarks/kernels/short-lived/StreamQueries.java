import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Random;

/** Business rules written with many short streams and optionals, where setting a pipeline up is most of its cost. */
public class StreamQueries implements Kernel {
    record Course(int code, int credits, int grade) {}

    record Student(String name, String tutor, List<Course> courses) {
        int credits() { return courses.stream().filter(course -> course.grade() >= 50).mapToInt(Course::credits).sum(); }
        boolean hasFailed() { return courses.stream().anyMatch(course -> course.grade() < 35); }
        Optional<Course> best() { return courses.stream().max(Comparator.comparingInt(Course::grade)); }
        List<Integer> resits() { return courses.stream().filter(course -> course.grade() < 50).map(Course::code).toList(); }
    }

    private final List<Student> students = new ArrayList<>();

    public StreamQueries() {
        Random random = new Random(3);
        for (String name : Samples.words(2000, 2000)) {
            List<Course> courses = new ArrayList<>();
            for (int left = random.nextInt(9); left > 0; left--) {
                courses.add(new Course(100 + random.nextInt(400), 5 + random.nextInt(15), 30 + random.nextInt(70)));
            }
            students.add(new Student(name, random.nextInt(4) == 0 ? null : "Dr " + name, courses));
        }
    }

    public long round() {
        long checksum = 0;
        for (int term = 0; term < 25; term++) {
            for (Student student : students) {
                checksum = checksum * 31 + student.credits() + student.best().map(Course::code).orElse(0);
                checksum += Optional.ofNullable(student.tutor()).map(String::length).filter(n -> n > 6).orElse(term);
                if (student.hasFailed()) checksum += student.resits().size();
            }
        }
        return checksum;
    }
}
