package training;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static training.Training.number;
import static training.Training.use;

import java.io.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.jar.*;
import java.util.zip.*;

/** Streams of bytes and characters, buffers, files and jars. */
final class Storage {
    private static final ByteBuffer DIRECT = ByteBuffer.allocateDirect(1 << 16);

    /** Adds many small entries, as a library's jar has. */
    static void pack(Path classes, Path jar) throws IOException {
        Manifest manifest = new Manifest();
        manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
        manifest.getMainAttributes().put(Attributes.Name.IMPLEMENTATION_TITLE, "Training");
        try (var out = new JarOutputStream(Files.newOutputStream(jar), manifest); var files = Files.walk(classes)) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                out.putNextEntry(new JarEntry(classes.relativize(file).toString()));
                Files.copy(file, out);
            }
            for (int index = 0; index < 300; index++) {
                out.putNextEntry(new JarEntry("training/notes/note" + index + ".properties"));
                out.write(("# A note\nindex = " + index + "\nname.long=note\n").getBytes(UTF_8));
            }
        }
    }

    static void run(List<String> words) throws IOException {
        streams(words);
        buffers(ByteBuffer.allocate(1 << 16), words);
        buffers(DIRECT.clear().order(number(2) == 0 ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN), words);
        files(words);
        jars();
    }

    private static void streams(List<String> words) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (var out = new DataOutputStream(new BufferedOutputStream(new GZIPOutputStream(bytes)))) {
            for (String word : words) {
                out.writeUTF(word);
                out.writeInt(word.length());
                out.writeShort(1);
                out.writeLong(2);
                out.write(3);
            }
        }
        var packed = new ByteArrayInputStream(bytes.toByteArray());
        try (var in = new DataInputStream(new BufferedInputStream(new GZIPInputStream(packed)))) {
            for (int left = words.size(); left > 0; left--) {
                use(in.readUTF().length() + in.readInt() + in.readUnsignedShort() + in.readLong() + in.readByte());
            }
        }
        StringWriter text = new StringWriter();
        try (var stream = new PrintStream(bytes, true, UTF_8); var writer = new PrintWriter(text)) {
            for (String word : words) {
                stream.println(word);
                writer.append(word).print(' ');
            }
        }
        Reader reader = new BufferedReader(new StringReader(text.toString()));
        for (int character; (character = reader.read()) >= 0; ) {
            use(character);
        }
    }

    private static void buffers(ByteBuffer buffer, List<String> words) {
        for (String word : words) {
            byte[] bytes = word.getBytes(UTF_8);
            buffer.putInt(bytes.length).put(bytes).putLong(7).putShort((short) 1).put((byte) 2);
        }
        for (buffer.flip(); buffer.hasRemaining(); ) {
            byte[] bytes = new byte[buffer.getInt()];
            use(buffer.get(bytes).getLong() + buffer.getShort() + buffer.get() + buffer.slice().remaining());
        }
    }

    private static void files(List<String> words) throws IOException {
        Path folder = Files.createDirectories(Path.of("scratch", "inner")), path = folder.resolve(number(4) + ".txt");
        try (Writer out = Files.newBufferedWriter(path)) {
            for (String word : words) {
                out.append(word).write('\n');
            }
        }
        try (var in = new BufferedReader(new InputStreamReader(new FileInputStream(path.toFile()), UTF_8))) {
            for (String line; (line = in.readLine()) != null; ) {
                use(line);
            }
        }
        use(Files.readString(path).length() + Files.size(path));
        try (var channel = FileChannel.open(path, READ, WRITE); var file = new RandomAccessFile(path.toFile(), "r")) {
            for (int offset = 0; offset < 10; offset++) {
                use(channel.read(ByteBuffer.allocate(64), offset) + channel.write(ByteBuffer.allocate(8), offset));
                file.seek(offset);
                use(file.read(new byte[16]));
                Path other = folder.resolve("../" + offset).toAbsolutePath().normalize();
                use(Files.exists(other) || other.startsWith(folder) || new File(other.toString(), "x").isDirectory());
                use(other.getParent().relativize(other).getFileName().toString());
            }
        }
        try (var tree = Files.walk(folder.getParent())) {
            use(tree.filter(Files::isRegularFile).count());
        }
        use(path.toFile().getCanonicalFile().toURI());
        Files.delete(path);
    }

    private static void jars() throws IOException {
        try (JarFile jar = new JarFile(Training.JAR.toFile())) {
            use(jar.getManifest().getMainAttributes().getValue("Implementation-Title"));
            for (JarEntry entry : Collections.list(jar.entries())) {
                use(jar.getEntry(entry.getName() + (number(2) == 0 ? "" : "~")));
                if (number(30) == 0) {
                    use(jar.getInputStream(entry).readAllBytes());
                }
            }
        }
        for (int count = 0; count < 10; count++) {
            try (InputStream in = Storage.class.getResourceAsStream("notes/note" + number(300) + ".properties")) {
                Properties properties = new Properties();
                properties.load(in);
                use(properties.getProperty("index"));
            }
        }
    }
}
