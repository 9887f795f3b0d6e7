package kalku.runner;

import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.net.Socket;

/** The connection between a worker and its test JVM. It is a socket because tests own the standard streams. */
public final class Channel {
    private final ObjectOutputStream out;
    private final ObjectInputStream in;

    public Channel(Socket socket) throws IOException {
        socket.setTcpNoDelay(true);
        out = new ObjectOutputStream(new BufferedOutputStream(socket.getOutputStream()));
        out.flush();
        in = new ObjectInputStream(new BufferedInputStream(socket.getInputStream()));
        // Replaces a filter that the project's JVM arguments set for its own streams.
        in.setObjectInputFilter(ObjectInputFilter.Config.createFilter("kalku.runner.*;kalku.record.*;java.base/*;!*"));
    }

    public synchronized void send(Serializable message) throws IOException {
        out.writeObject(message);
        out.reset();
        out.flush();
    }

    public Object receive() throws IOException {
        try {
            return in.readObject();
        } catch (ClassNotFoundException e) {
            throw new IOException(e);
        }
    }
}
