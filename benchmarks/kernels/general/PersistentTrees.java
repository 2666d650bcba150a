import java.util.Random;

/** Allocation: each update of an immutable balanced tree copies a path, and some old versions are kept. */
public class PersistentTrees implements Kernel {
    record Tree(Tree left, int key, byte[] payload, Tree right, int height) {
        Tree with(Tree newLeft, Tree newRight) {
            return new Tree(newLeft, key, payload, newRight, 1 + Math.max(heightOf(newLeft), heightOf(newRight)));
        }

        int tilt() { return heightOf(right) - heightOf(left); }
        Tree rotateLeft() { return right.with(with(left, right.left), right.right); }
        Tree rotateRight() { return left.with(left.left, with(left.right, right)); }

        Tree balanced() {
            if (tilt() > 1) return (right.tilt() < 0 ? with(left, right.rotateRight()) : this).rotateLeft();
            if (tilt() < -1) return (left.tilt() > 0 ? with(left.rotateLeft(), right) : this).rotateRight();
            return this;
        }
    }

    private final int[] keys = new Random(10).ints(70_000, 0, 10_000).toArray();

    private static int heightOf(Tree tree) { return tree == null ? 0 : tree.height(); }

    private static Tree put(Tree tree, int key, byte[] payload) {
        if (tree == null) return new Tree(null, key, payload, null, 1);
        if (key < tree.key()) return tree.with(put(tree.left(), key, payload), tree.right()).balanced();
        if (key > tree.key()) return tree.with(tree.left(), put(tree.right(), key, payload)).balanced();
        return new Tree(tree.left(), key, payload, tree.right(), tree.height());
    }

    private static long weigh(Tree tree) {
        return tree == null ? 0 : weigh(tree.left()) + (long) tree.payload().length * tree.height() + weigh(tree.right());
    }

    public long round() {
        Tree[] snapshots = new Tree[8];
        Tree tree = null;
        for (int i = 0; i < keys.length; i++) {
            tree = put(tree, keys[i], new byte[i % 100]);
            if (i % 1000 == 0) snapshots[i / 1000 % snapshots.length] = tree;
        }
        long checksum = 0;
        for (Tree snapshot : snapshots) checksum = checksum * 31 + weigh(snapshot);
        return checksum;
    }
}
