import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Differentiates, simplifies and evaluates formulas with sealed types and record patterns. */
public class PatternAlgebra implements Kernel {
    sealed interface Term {}
    record Constant(long value) implements Term {}
    record Variable(String name) implements Term {}
    record Negation(Term operand) implements Term {}
    record Sum(Term left, Term right) implements Term {}
    record Product(Term left, Term right) implements Term {}

    private final List<Term> formulas = new ArrayList<>();

    public PatternAlgebra() {
        Random random = new Random(9);
        for (int i = 0; i < 1500; i++) formulas.add(randomTerm(random, 6));
    }

    private static Term randomTerm(Random random, int depth) {
        return switch (depth == 0 ? random.nextInt(2) : 1 + random.nextInt(8)) {
            case 0 -> new Constant(random.nextInt(5));
            case 1 -> new Variable(random.nextBoolean() ? "x" : "y");
            case 2 -> new Negation(randomTerm(random, depth - 1));
            case 3, 4, 5 -> new Sum(randomTerm(random, depth - 1), randomTerm(random, depth - 1));
            default -> new Product(randomTerm(random, depth - 1), randomTerm(random, depth - 1));
        };
    }

    private static Term derive(Term term, String by) {
        return switch (term) {
            case Constant _ -> new Constant(0);
            case Variable(String name) -> new Constant(name.equals(by) ? 1 : 0);
            case Negation(Term operand) -> simplify(new Negation(derive(operand, by)));
            case Sum(Term left, Term right) -> simplify(new Sum(derive(left, by), derive(right, by)));
            case Product(Term left, Term right) -> simplify(new Sum(
                simplify(new Product(derive(left, by), right)), simplify(new Product(left, derive(right, by)))));
        };
    }

    private static Term simplify(Term term) {
        return switch (term) {
            case Negation(Negation(Term inner)) -> inner;
            case Negation(Constant(long value)) -> new Constant(-value);
            case Sum(Constant(long a), Constant(long b)) -> new Constant(a + b);
            case Sum(Constant(long a), Term right) when a == 0 -> right;
            case Sum(Term left, Term right) when left.equals(right) -> new Product(new Constant(2), left);
            case Product(Constant(long a), Term _) when a == 0 -> new Constant(0);
            case Product(Term left, Constant(long b)) when b == 1 -> left;
            default -> term;
        };
    }

    private static long evaluate(Term term, long x, long y) {
        return switch (term) {
            case Constant(long value) -> value;
            case Variable(String name) -> name.equals("x") ? x : y;
            case Negation(Term operand) -> -evaluate(operand, x, y);
            case Sum(Term left, Term right) -> evaluate(left, x, y) + evaluate(right, x, y);
            case Product(Term left, Term right) -> evaluate(left, x, y) * evaluate(right, x, y);
        };
    }

    public long round() {
        long checksum = 0;
        for (Term formula : formulas) checksum = checksum * 31 + evaluate(derive(derive(formula, "x"), "y"), 3, 5);
        return checksum;
    }
}
