import { type Database, RedError, type Transaction } from '@red/core';
import { checkInput, isJoined } from '@red/core/internal';
import { checkNameLength, setActingUser, storableName } from '@red/registry/internal';

const userSchema = storableName.nullable();

/**
 * Names the user on whose behalf the rest of a transaction acts. Audit fields and history record that user, and so do
 * edits and runs that name none of their own. `null` takes the stamp off.
 *
 * @example await stampUser(within(db, client), request.user);
 */
export async function stampUser(tx: Database | Transaction, user: string | null): Promise<void> {
  const isTransaction = typeof (tx as Transaction)?.onCommit === 'function';
  if (!isTransaction && !(typeof (tx as Database)?.slot === 'function' && isJoined(tx as Database))) {
    throw new RedError(
      'INVALID_OPTIONS',
      'A user is stamped on one transaction. Nothing was changed. Give stampUser() the handle from ' +
        'within(db, client), or a transaction of RED.',
    );
  }
  const name = checkInput(userSchema, user, 'The user') ?? undefined;
  checkNameLength(name, 'the user');
  await setActingUser(tx, name);
}
