import { createInterface } from 'node:readline';
import { RedError } from '@red/core';
import { throwIfCancelled } from '@red/core/internal';
import type { Session } from './session.js';

/**
 * Throws unless `--yes` was given, or a person at a terminal answers yes. `consequences` is called only to ask them.
 */
export async function confirm(
  { io, output, signal, flags }: Session,
  action: string,
  consequences?: () => Promise<string>,
): Promise<void> {
  if (flags.yes) return;
  if (!io.stdin.isTTY || !io.stderr.isTTY) {
    throw new RedError(
      'CONFIRMATION_NEEDED',
      `${action} cannot be undone, and there is no terminal to ask on. Nothing was changed. Pass --yes to go ahead.`,
    );
  }
  if (consequences) output.say(await consequences());
  output.say(`${action} cannot be undone. Go ahead? [y/N] `, '');
  const lines = createInterface({ input: io.stdin, terminal: false, signal });
  const { value: answer, done } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (done) output.say('');
  throwIfCancelled(signal);
  if (!/^\s*y(?:es)?\s*$/i.test(answer ?? '')) throw new RedError('DECLINED', 'Nothing was changed.');
}
