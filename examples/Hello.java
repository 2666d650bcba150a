void main(String[] args) {
    String name = args.length > 0 ? args[0] : "world";
    IO.println("Hello, " + name + ", from " + System.getProperty("java.vm.name") + "!");
}
