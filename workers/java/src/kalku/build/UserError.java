package kalku.build;

/** A fault in the project or its set-up. The user reads the message, so it names the cause and the fix. */
public final class UserError extends RuntimeException {
    private static final long serialVersionUID = 1;

    public UserError(String message) {
        super(message);
    }
}
