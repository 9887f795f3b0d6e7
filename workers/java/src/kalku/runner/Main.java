package kalku.runner;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;

/** The test JVM: it runs the worker's jobs, one at a time, until the worker hangs up. */
public final class Main {
    private Main() {}

    /** The argument is the worker's port on the loopback interface. Standard input holds the secret it expects. */
    public static void main(String[] args) {
        try (Socket socket = new Socket(InetAddress.getByName("127.0.0.1"), Integer.parseInt(args[0]))) {
            System.in.transferTo(socket.getOutputStream());
            serve(new Channel(socket));
        } catch (IOException | InterruptedException | ReflectiveOperationException | LinkageError e) {
            e.printStackTrace();
        } finally {
            // Threads and shutdown hooks of the tests must not keep it alive.
            Runtime.getRuntime().halt(1);
        }
    }

    private static void serve(Channel channel) throws IOException, InterruptedException, ReflectiveOperationException {
        Setup setup = (Setup) channel.receive();
        setup.properties().forEach(System::setProperty);
        Driver driver = (Driver) Class.forName(setup.driver()).getConstructor().newInstance();
        ClassPath classPath = new ClassPath(setup);
        // An empty job loads the framework while the worker is busy elsewhere.
        Job empty = new Job(Job.Mutant.NONE, Job.Selection.allOf(List.of()), false, false);
        Run current = new Run(empty, setup, driver, classPath, channel, null);
        current.start();
        while (true) {
            Object message = channel.receive();
            if (message instanceof Job job) {
                current = new Run(job, setup, driver, classPath, channel, current);
                current.start();
            } else if (message instanceof Setup renewed) {
                setup = renewed;
                classPath.forget();
            } else if (message == Job.Signal.DROP_CONTEXT) {
                channel.send(current.dropContext());
            } else if (message == Job.Signal.EXIT) {
                ExitActions.run();
                return;
            } else {
                current.abort();
            }
        }
    }
}
