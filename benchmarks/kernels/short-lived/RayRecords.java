import java.util.ArrayList;
import java.util.List;

/** A ray tracer on immutable vectors, nearly all of which die at once. */
public class RayRecords implements Kernel {
    record Vec(double x, double y, double z) {
        Vec plus(Vec other) { return new Vec(x + other.x, y + other.y, z + other.z); }
        Vec minus(Vec other) { return new Vec(x - other.x, y - other.y, z - other.z); }
        Vec times(double factor) { return new Vec(x * factor, y * factor, z * factor); }
        double dot(Vec other) { return x * other.x + y * other.y + z * other.z; }
        Vec unit() { return times(1 / Math.sqrt(dot(this))); }
    }

    record Ray(Vec origin, Vec direction) {
        Vec at(double distance) { return origin.plus(direction.times(distance)); }
    }

    record Hit(double distance, Vec point, Sphere sphere) {}

    record Sphere(Vec centre, double radius, Vec colour) {
        Hit intersect(Ray ray) {
            Vec offset = centre.minus(ray.origin());
            double along = offset.dot(ray.direction());
            double inside = radius * radius - offset.dot(offset) + along * along;
            if (inside < 0) return null;
            double distance = along - Math.sqrt(inside);
            return distance > 1e-6 ? new Hit(distance, ray.at(distance), this) : null;
        }
    }

    private static final int SIZE = 300;
    private static final Vec LIGHT = new Vec(1, 2, -2).unit();
    private final List<Sphere> scene = new ArrayList<>();

    public RayRecords() {
        for (int i = 0; i < 9; i++) {
            scene.add(new Sphere(new Vec(i % 3 * 2 - 2, i / 3 * 2 - 2, 6 + i % 2), 0.95, new Vec(i / 9.0, 0.5, 1 - i / 9.0)));
        }
    }

    public long round() {
        Vec sum = new Vec(0, 0, 0);
        for (int y = 0; y < SIZE; y++) {
            for (int x = 0; x < SIZE; x++) {
                Vec direction = new Vec((double) x / SIZE - 0.5, (double) y / SIZE - 0.5, 1).unit();
                sum = sum.plus(trace(new Ray(new Vec(0, 0, 0), direction), 2));
            }
        }
        return Double.doubleToLongBits(sum.dot(sum));
    }

    private Vec trace(Ray ray, int bounces) {
        Hit nearest = null;
        for (Sphere sphere : scene) {
            Hit hit = sphere.intersect(ray);
            if (hit != null && (nearest == null || hit.distance() < nearest.distance())) nearest = hit;
        }
        if (nearest == null) return new Vec(0.2, 0.3, 0.4);
        Vec normal = nearest.point().minus(nearest.sphere().centre()).unit();
        Vec colour = nearest.sphere().colour().times(Math.max(0, normal.dot(LIGHT)));
        if (bounces == 0) return colour;
        Vec reflected = ray.direction().minus(normal.times(2 * normal.dot(ray.direction())));
        return colour.plus(trace(new Ray(nearest.point(), reflected), bounces - 1).times(0.4));
    }
}
