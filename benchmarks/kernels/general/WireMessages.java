import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** A binary protocol: frames messages in byte buffers, on the heap and off it, and decodes them again. */
public class WireMessages implements Kernel {
    private enum Kind { READING, ALARM, HEARTBEAT }

    private record Message(Kind kind, long time, String device, double value, int[] samples) {}

    private final List<Message> messages = new ArrayList<>();
    private final List<ByteBuffer> buffers =
        List.of(ByteBuffer.allocate(1 << 21), ByteBuffer.allocateDirect(1 << 21).order(ByteOrder.LITTLE_ENDIAN));

    public WireMessages() {
        Random random = new Random(24);
        long time = 1_700_000_000_000L;
        for (String device : Samples.words(15_000, 500)) {
            time += random.nextInt(5000);
            int[] samples = random.ints(random.nextInt(16), -20_000, 20_000).toArray();
            messages.add(new Message(Kind.values()[random.nextInt(3)], time, device, random.nextDouble(), samples));
        }
    }

    public long round() {
        long checksum = 0;
        for (ByteBuffer buffer : buffers) {
            buffer.clear();
            for (Message message : messages) encode(message, buffer);
            buffer.flip();
            while (buffer.hasRemaining()) {
                int length = buffer.getShort();
                Message message = decode(buffer.slice(buffer.position(), length).order(buffer.order()));
                buffer.position(buffer.position() + length);
                checksum = checksum * 31 + message.kind().ordinal() + message.time() + message.device().hashCode()
                    + Double.hashCode(message.value()) + Arrays.hashCode(message.samples());
            }
        }
        return checksum;
    }

    private static void encode(Message message, ByteBuffer out) {
        int header = out.position();
        out.putShort((short) 0).put((byte) message.kind().ordinal()).putLong(message.time());
        byte[] device = message.device().getBytes(StandardCharsets.UTF_8);
        putVarint(out, device.length);
        out.put(device).putDouble(message.value());
        putVarint(out, message.samples().length);
        for (int sample : message.samples()) putVarint(out, sample);
        out.putShort(header, (short) (out.position() - header - Short.BYTES));
    }

    private static Message decode(ByteBuffer in) {
        Kind kind = Kind.values()[in.get()];
        long time = in.getLong();
        byte[] device = new byte[getVarint(in)];
        in.get(device);
        double value = in.getDouble();
        int[] samples = new int[getVarint(in)];
        for (int i = 0; i < samples.length; i++) samples[i] = getVarint(in);
        return new Message(kind, time, new String(device, StandardCharsets.UTF_8), value, samples);
    }

    /** The sign goes in the lowest bit, so that small negative numbers stay short. */
    private static void putVarint(ByteBuffer out, int value) {
        int bits = (value << 1) ^ (value >> 31);
        for (; (bits & ~0x7f) != 0; bits >>>= 7) out.put((byte) (bits | 0x80));
        out.put((byte) bits);
    }

    private static int getVarint(ByteBuffer in) {
        int bits = 0;
        for (int shift = 0; ; shift += 7) {
            byte next = in.get();
            bits |= (next & 0x7f) << shift;
            if (next >= 0) return (bits >>> 1) ^ -(bits & 1);
        }
    }
}
