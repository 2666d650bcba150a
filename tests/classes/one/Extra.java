package lib.more;

/** In a second package of the library. */
public class Extra {}
