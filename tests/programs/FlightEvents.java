import java.util.List;
import jdk.jfr.*;

/** What libraries do with the Flight Recorder's API while nothing records. */
public class FlightEvents {
    @Name("test.Request")
    @Label("Request")
    @Category("Test")
    @StackTrace(false)
    static class Request extends Event {
        @Label("Path") String path;
        @DataAmount long size;
    }

    static class Tick extends Event {
        static final EventType TYPE = EventType.getEventType(Tick.class);
    }

    public static void main(String[] args) {
        System.out.println(Tick.TYPE.getName() + " " + Tick.TYPE.isEnabled());
        var event = new Request();
        event.begin();
        event.path = "/";
        event.end();
        System.out.println(event.isEnabled() + " " + event.shouldCommit() + " " + FlightRecorder.isInitialized());
        event.commit();

        FlightRecorder.register(Request.class);
        Runnable hook = () -> new Request().commit();
        FlightRecorder.addPeriodicEvent(Request.class, hook);
        FlightRecorder.removePeriodicEvent(hook);
        FlightRecorder.addListener(new FlightRecorderListener() {});
        EventType type = EventType.getEventType(Request.class);
        System.out.println(type.getName() + " " + type.isEnabled() + " " + type.getField("size").getTypeName());
        FlightRecorder.unregister(Request.class);

        Event dynamic = EventFactory.create(List.of(), List.of(new ValueDescriptor(int.class, "count"))).newEvent();
        dynamic.set(0, 7);
        dynamic.commit();
        System.out.println(dynamic.isEnabled());
    }
}
