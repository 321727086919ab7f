import jakarta.transaction.HeuristicMixedException;
import java.util.List;
import javax.transaction.xa.XAException;

/** An operator decides a prepared branch as the argument says, and the manager decides the opposite. */
class Overruled extends Coordinated {
  @Override
  void run() throws Exception {
    open("a");
    boolean operatorCommits = arguments.get(0).equals("commit");
    baton.around("prepare", call -> {
      call.run();
      ask(operatorCommits ? "commit_by_hand" : "roll_back_by_hand");
      failOver("kill");
    });
    if (operatorCommits) {
      database.around("prepare", call -> { throw new XAException(XAException.XAER_RMERR); });
      takeOrder(baton, database);
    } else {
      takeOrder(database, baton);
    }
    expectThrows(HeuristicMixedException.class, MANAGER::commit);
    expect(operatorCommits ? XAException.XA_HEURCOM : XAException.XA_HEURRB, baton.lastError);
    baton.forget(baton.branch);

    List<String> order = List.of("a");
    if (operatorCommits)
      expectEffects(List.of(), List.of(), order);
    else
      expectEffects(order, order, List.of());
  }
}
