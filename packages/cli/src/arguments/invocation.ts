import type { Command } from 'commander';
import type { ExitCode } from '../exit-codes.js';
import type { Session } from '../session/session.js';

// biome-ignore lint/suspicious/noConfusingVoidType: most commands have no exit code to give but 0.
type Handler = (session: Session, flags: never, ...operands: string[]) => Promise<ExitCode | void>;

/** A parsed command line. The handler's code is loaded only when it is to run. */
export interface Invocation {
  readonly command: Command;
  handler(): Promise<Handler>;
}

/** Makes a command's action from the import of its handler. */
export type Runs = (handler: Invocation['handler']) => (this: Command) => void;
