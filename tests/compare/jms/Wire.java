import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Carries one connection to the broker, and can end it as the death of the client's process would. */
class Wire {
  private final ServerSocket listener = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
  private final Socket broker;
  private final CompletableFuture<Socket> client = new CompletableFuture<>();
  private final CompletableFuture<Void> brokerEnded = new CompletableFuture<>();

  Wire(int brokerPort) throws IOException {
    broker = new Socket(listener.getInetAddress(), brokerPort);
    new Thread(this::carry).start();
  }

  int port() { return listener.getLocalPort(); }

  /** Returns once the broker has ended its side. */
  void cut() throws Exception {
    broker.shutdownOutput();
    brokerEnded.get(Scenario.PATIENCE_MS, TimeUnit.MILLISECONDS);
    client.get().close();
    broker.close();
  }

  private void carry() {
    try (listener) {
      client.complete(listener.accept());
    } catch (IOException failure) {
      client.completeExceptionally(failure);
    }
    new Thread(() -> copy(client.join(), broker)).start();
    copy(broker, client.join());
    brokerEnded.complete(null);
  }

  private static void copy(Socket from, Socket to) {
    try {
      to.setTcpNoDelay(true);
      from.getInputStream().transferTo(to.getOutputStream());
    } catch (IOException ended) {
      // Either side may go first.
    }
  }
}
