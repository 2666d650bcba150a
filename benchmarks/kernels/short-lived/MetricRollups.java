import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** Sums up requests by minute and by hour, merging immutable summaries into maps whose keys are records. */
public class MetricRollups implements Kernel {
    private record Request(String service, int status, long second, int millis) {}

    private record Series(String service, boolean failed) {}

    private record Bucket(Series series, long period) {}

    private record Summary(long count, long total, int fastest, int slowest) {
        static Summary of(int millis) {
            return new Summary(1, millis, millis, millis);
        }

        Summary plus(Summary other) {
            return new Summary(count + other.count, total + other.total,
                Math.min(fastest, other.fastest), Math.max(slowest, other.slowest));
        }
    }

    private final List<Request> requests = new ArrayList<>();

    public MetricRollups() {
        Random random = new Random(27);
        for (String service : Samples.words(120_000, 25)) {
            int status = random.nextInt(20) == 0 ? 503 : 200;
            requests.add(new Request(service, status, requests.size() / 8, 1 + random.nextInt(900)));
        }
    }

    public long round() {
        Map<Bucket, Summary> minutes = new HashMap<>();
        for (Request request : requests) {
            Series series = new Series(request.service(), request.status() >= 500);
            minutes.merge(new Bucket(series, request.second() / 60), Summary.of(request.millis()), Summary::plus);
        }
        Map<Bucket, Summary> hours = new HashMap<>();
        minutes.forEach((minute, summary) ->
            hours.merge(new Bucket(minute.series(), minute.period() / 60), summary, Summary::plus));
        long checksum = 0;
        for (Map.Entry<Bucket, Summary> entry : minutes.entrySet()) {
            Bucket minute = entry.getKey();
            Summary hour = hours.get(new Bucket(minute.series(), minute.period() / 60));
            Summary previous = minutes.getOrDefault(new Bucket(minute.series(), minute.period() - 1), hour);
            Summary both = entry.getValue().plus(previous);
            checksum += both.total() / both.count() * (hour.slowest() - both.fastest());
        }
        return checksum;
    }
}
