/**
 * Lets a transaction give a result and still be rolled back, as in a dry run. `work` opens the transaction and calls
 * `rollBack(result)` inside it. That call throws, which ends the transaction, and `withRollback` returns the result.
 *
 * @example withRollback((rollBack) => transact(db, async (tx) => rollBack(await change(tx))))
 */
export async function withRollback<Result>(
  work: (rollBack: (result: Result) => never) => Promise<Result>,
): Promise<Result> {
  const sentinel = new Error('The transaction is rolled back on purpose.');
  let kept: Result | undefined;
  try {
    return await work((result) => {
      kept = result;
      throw sentinel;
    });
  } catch (error) {
    if (error !== sentinel) throw error;
    return kept as Result;
  }
}
