// flags: -Djava.awt.headless=true
import java.awt.Color;
import java.awt.font.TextLayout;
import java.awt.image.BufferedImage;
import java.io.*;
import java.net.*;
import java.nio.ByteBuffer;
import java.nio.channels.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.*;
import javax.imageio.ImageIO;

/** The JDK's own native libraries: files, sockets, compression, processes and images. */
public class JdkLibraries {
    public static void main(String[] arguments) throws Exception {
        files();
        sockets();
        compression();
        processes();
        images();
    }

    static void files() throws IOException {
        Path file = Files.writeString(Files.createDirectories(Path.of("a/b")).resolve("text"), "one\ntwo\n");
        try (var access = new RandomAccessFile(file.toFile(), "rw"); var lock = access.getChannel().lock()) {
            access.getChannel().map(FileChannel.MapMode.READ_WRITE, 0, 3).force().put("ONE".getBytes());
            System.out.println(access.readLine() + " " + access.length() + " " + lock.isValid());
        }
        try (var paths = Files.walk(Path.of("a"))) {
            System.out.println(paths.toList() + " " + Files.readAllLines(file) + " " + new File("a").list()[0]);
        }
        try {
            new FileInputStream("absent").close();
        } catch (FileNotFoundException exception) {
            System.out.println(exception);
        }
        try {
            Files.delete(Path.of("a"));
        } catch (DirectoryNotEmptyException exception) {
            System.out.println(exception);
        }
    }

    static void sockets() throws IOException {
        var loopback = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);
        try (var server = ServerSocketChannel.open().bind(loopback); var client = new Socket(); var selector = Selector.open()) {
            client.connect(server.getLocalAddress());
            try (var accepted = server.accept()) {
                accepted.configureBlocking(false).register(selector, SelectionKey.OP_READ);
                client.getOutputStream().write(7);
                System.out.println(selector.select() + " " + accepted.read(ByteBuffer.allocate(4)));
            }
            System.out.println(client.getInputStream().read());
        }
        try (var socket = new DatagramSocket(loopback)) {
            var packet = new DatagramPacket(new byte[3], 3, socket.getLocalSocketAddress());
            socket.send(packet);
            socket.receive(packet);
            System.out.println(packet.getLength() + " " + NetworkInterface.getByInetAddress(loopback.getAddress()).isLoopback());
        }
    }

    static void compression() throws IOException {
        byte[] data = "to be or not to be ".repeat(10_000).getBytes();
        try (var zip = new ZipOutputStream(new FileOutputStream("test.zip"))) {
            zip.putNextEntry(new ZipEntry("entry"));
            zip.write(data);
        }
        try (var zip = new ZipFile("test.zip")) {
            ZipEntry entry = zip.getEntry("entry");
            System.out.println(entry.getCrc() + " " + Arrays.equals(data, zip.getInputStream(entry).readAllBytes()));
        }
        try {
            new InflaterInputStream(new ByteArrayInputStream(data)).read();
        } catch (ZipException exception) {
            System.out.println(exception);
        }
    }

    static void processes() throws Exception {
        var builder = new ProcessBuilder("sh", "-c", "read line; echo $line $WORD; exit 3");
        builder.environment().put("WORD", "world");
        Process process = builder.start();
        try (var input = process.outputWriter()) {
            input.write("hello\n");
        }
        System.out.println(process.inputReader().readLine() + " " + process.waitFor());
    }

    static void images() throws IOException {
        var image = new BufferedImage(32, 32, BufferedImage.TYPE_INT_RGB);
        var graphics = image.createGraphics();
        graphics.setColor(Color.ORANGE);
        graphics.fillOval(2, 2, 20, 28);
        graphics.drawLine(0, 31, 31, 0);
        try {
            new TextLayout("shaped", graphics.getFont(), graphics.getFontRenderContext()).draw(graphics, 0, 20);
        } catch (RuntimeException | LinkageError | InternalError withoutFonts) {
            System.out.println(withoutFonts.getClass());
        }
        for (String format : List.of("png", "jpeg")) {
            var file = new File("image." + format);
            ImageIO.write(image, format, file);
            System.out.println(format + " " + Arrays.hashCode(ImageIO.read(file).getRGB(0, 0, 32, 32, null, 0, 32)));
        }
    }
}
