import { Command, Option } from 'commander';
import type { ExitCode } from '../exit-codes.js';
import type { Session } from '../session/session.js';

// biome-ignore lint/suspicious/noConfusingVoidType: a handler that returns nothing exits with 0.
type Handler = (session: Session, flags: never, ...operands: string[]) => Promise<ExitCode | void>;

/** A parsed command line. */
export interface Invocation {
  readonly command: Command;
  importHandler(): Promise<Handler>;
}

/** Commander's `Command`, with short ways to declare what many of RED's commands have. */
export class RedCommand extends Command {
  constructor(
    name: string | undefined,
    private readonly onParsed: (invocation: Invocation) => void,
  ) {
    super(name);
  }

  override createCommand(name?: string): RedCommand {
    return new RedCommand(name, this.onParsed);
  }

  /** An option that takes one of a few values. */
  choice(flags: string, description: string, choices: readonly string[], byDefault?: string): this {
    return this.addOption(new Option(flags, description).choices(choices).default(byDefault));
  }

  /** An option that cannot be combined with the `others`. */
  exclusive(flags: string, description: string, others: string[]): this {
    return this.addOption(new Option(flags, description).conflicts(others));
  }

  formatOption(): this {
    return this.choice('--format <format>', 'how to print', ['table', 'json', 'csv'], 'table').exactOption();
  }

  exactOption(): this {
    return this.option('--exact', 'in CSV, put no apostrophe before text like =A1');
  }

  yesOption(): this {
    return this.option('-y, --yes', 'go ahead without asking');
  }

  userOption(): this {
    return this.option('--user <name>', 'the author in the log (default: $USER)');
  }

  examples(...lines: string[]): this {
    return this.addHelpText('after', `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`);
  }

  /** Sets the handler, whose code is imported only if this command is the one to run. */
  runs(importHandler: Invocation['importHandler']): this {
    return this.action(() => this.onParsed({ command: this, importHandler }));
  }
}
