import java.io.ByteArrayOutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Comparator;
import java.util.PriorityQueue;

/** Packs a text by replacing repeats with references and then with a Huffman code, and unpacks it again. */
public class Compression implements Kernel {
    private static final int SHORTEST_MATCH = 4;
    private static final int LONGEST_MATCH = 127;
    private static final int WINDOW = 0xffff;
    private static final int MATCH_FLAG = 0x80;

    private record Node(int weight, int symbol, Node zero, Node one) {
        boolean isLeaf() {
            return zero == null;
        }
    }

    private record Code(long bits, int length) {}

    /** All ASCII, which leaves each byte's top bit free to flag a match. */
    private final byte[] text = String.join(" ", Samples.words(45_000, 6000)).getBytes(StandardCharsets.US_ASCII);

    public long round() {
        byte[] tokens = replaceRepeats(text);
        Node tree = buildTree(tokens);
        Code[] codes = new Code[256];
        assignCodes(tree, 0, 0, codes);
        byte[] packed = encode(tokens, codes);
        byte[] restored = expandRepeats(decode(packed, tree, tokens.length), text.length);
        if (!Arrays.equals(text, restored)) throw new IllegalStateException("the text has changed");
        return 31L * packed.length + Arrays.hashCode(packed);
    }

    private static byte[] replaceRepeats(byte[] data) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        int[] lastSeen = new int[1 << 14];
        int at = 0;
        while (at < data.length) {
            int limit = Math.min(LONGEST_MATCH, data.length - at);
            int hash = 0;
            for (int i = 0; i < Math.min(SHORTEST_MATCH, limit); i++) hash = hash * 33 + data[at + i];
            int slot = hash & (lastSeen.length - 1);
            int distance = at - lastSeen[slot];
            lastSeen[slot] = at;
            int length = 0;
            if (distance > 0 && distance <= WINDOW) {
                while (length < limit && data[at + length] == data[at - distance + length]) length++;
            }
            if (length >= SHORTEST_MATCH) {
                out.write(MATCH_FLAG | length);
                out.write(distance >> 8);
                out.write(distance);
                at += length;
            } else {
                out.write(data[at++]);
            }
        }
        return out.toByteArray();
    }

    private static byte[] expandRepeats(byte[] tokens, int size) {
        byte[] data = new byte[size];
        for (int in = 0, at = 0; in < tokens.length; ) {
            byte token = tokens[in++];
            if ((token & MATCH_FLAG) == 0) {
                data[at++] = token;
            } else {
                int distance = (tokens[in++] & 0xff) << 8 | tokens[in++] & 0xff;
                for (int end = at + (token & LONGEST_MATCH); at < end; at++) data[at] = data[at - distance];
            }
        }
        return data;
    }

    private static Node buildTree(byte[] data) {
        int[] counts = new int[256];
        for (byte b : data) counts[b & 0xff]++;
        PriorityQueue<Node> nodes = new PriorityQueue<>(Comparator.comparingInt(Node::weight));
        for (int symbol = 0; symbol < counts.length; symbol++) {
            if (counts[symbol] > 0) nodes.add(new Node(counts[symbol], symbol, null, null));
        }
        while (nodes.size() > 1) {
            Node zero = nodes.remove();
            Node one = nodes.remove();
            nodes.add(new Node(zero.weight() + one.weight(), -1, zero, one));
        }
        return nodes.remove();
    }

    private static void assignCodes(Node node, long bits, int length, Code[] codes) {
        if (node.isLeaf()) {
            codes[node.symbol()] = new Code(bits, length);
        } else {
            assignCodes(node.zero(), bits << 1, length + 1, codes);
            assignCodes(node.one(), bits << 1 | 1, length + 1, codes);
        }
    }

    private static byte[] encode(byte[] data, Code[] codes) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        long pending = 0;
        int count = 0;
        for (byte b : data) {
            Code code = codes[b & 0xff];
            pending = pending << code.length() | code.bits();
            for (count += code.length(); count >= 8; count -= 8) out.write((int) (pending >>> (count - 8)));
        }
        if (count > 0) out.write((int) (pending << (8 - count)));
        return out.toByteArray();
    }

    private static byte[] decode(byte[] packed, Node tree, int size) {
        byte[] data = new byte[size];
        int bit = 0;
        for (int i = 0; i < size; i++) {
            Node node = tree;
            for (; !node.isLeaf(); bit++) node = (packed[bit / 8] >> (7 - bit % 8) & 1) == 0 ? node.zero() : node.one();
            data[i] = (byte) node.symbol();
        }
        return data;
    }
}
