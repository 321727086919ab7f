import jakarta.transaction.RollbackException;
import java.util.List;
import java.util.concurrent.FutureTask;

/** The live member is killed in the first of three transactions, at the moment that the argument names. */
class Killed extends Coordinated {
  private static final List<String> ORDERS = List.of("a", "b", "c");

  @Override
  void run() throws Exception {
    open(ORDERS.toArray(String[] ::new));
    takeOrder(baton, database);
    switch (arguments.get(0)) {
      case "before end" -> failOver("kill");
      case "before prepare" -> baton.around("prepare", this::killBefore);
      case "during prepare" -> baton.around("prepare", this::loseTheAnswer);
      case "after prepare" -> database.around("prepare", this::killBefore);
      case "before the commit arrives" -> baton.around("commit", this::loseTheRequest);
      case "before the commit is answered" -> baton.around("commit", this::loseTheAnswer);
      default -> throw new IllegalArgumentException(arguments.get(0));
    }
    boolean committed = commit();
    System.err.printf("%s: committed %b, and Baton's XA error was %d%n", name, committed, baton.lastError);
    expect(true, baton.plansHaveRun() && database.plansHaveRun());
    recover();
    expect(committed ? List.of("a") : List.of(), rows());
    if (arguments.size() > 1) expect(arguments.get(1), committed ? "commits" : "rolls back");

    // After a failover, the client itself may roll back one more transaction.
    for (int attempt = 0; attempt <= ORDERS.size() && rows().size() < ORDERS.size(); attempt++) {
      takeOrder(baton, database);
      commit();
    }
    expectEffects(List.of(), ORDERS, ORDERS);
  }

  private static boolean commit() throws Exception {
    try {
      MANAGER.commit();
      return true;
    } catch (RollbackException rolledBack) {
      return false;
    }
  }

  private void killBefore(Action call) throws Exception {
    failOver("kill");
    call.run();
  }

  private void loseTheRequest(Action call) throws Exception {
    ask("freeze_the_live_member");
    during(call, "kill_once_it_is_sent");
  }

  private void loseTheAnswer(Action call) throws Exception {
    ask("freeze_the_backup");
    during(call, "kill_once_it_is_stored");
  }

  private void during(Action call, String fault) throws Exception {
    FutureTask<Void> failover = new FutureTask<>(() -> {
      failOver(fault);
      return null;
    });
    new Thread(failover).start();
    try {
      call.run();
    } finally {
      failover.get();
    }
  }
}
