import { relative, resolve } from 'node:path';
import type { Warehouse } from '@red/automation';
import { type Database, type DatabaseOptions, RedError, type RemedyWording } from '@red/core';
import type { Command } from 'commander';
import type { Io } from '../io.js';
import type { Output } from '../output/output.js';
import { commandWording } from '../output/remedy-wording.js';
import { type DatabasePlace, databasePlace, openPlace } from './database-location.js';
import { findConfig } from './find-config.js';

interface GlobalFlags {
  readonly db?: string;
  readonly prefix?: string;
  readonly config?: string | false;
}

/** One command's surroundings. It opens the database and reads the configuration when they are asked for. */
export class Session {
  readonly io: Io;
  readonly output: Output;
  readonly signal: AbortSignal | undefined;
  readonly #command: Command;
  readonly #flags: GlobalFlags;
  #database: Database | undefined;
  #warehouse: Promise<Warehouse | undefined> | undefined;

  constructor(command: Command, io: Io, output: Output) {
    this.io = io;
    this.output = output;
    this.signal = io.signal;
    this.#command = command;
    this.#flags = command.optsWithGlobals();
    this.#database = io.database;
  }

  path(given: string): string {
    return resolve(this.io.cwd, given);
  }

  /** Who is logged as the author, unless `--user` says. */
  get user(): string | undefined {
    return this.#command.getOptionValue('user') ?? (this.io.env.USER || this.io.env.USERNAME || undefined);
  }

  get place(): DatabasePlace {
    return databasePlace(this.#flags.db, this.io);
  }

  get prefix(): string | undefined {
    return this.#flags.prefix;
  }

  get wording(): RemedyWording {
    return commandWording(this.#command);
  }

  /** For stored reasons and log entries, which are those of a load or a job. */
  wordingOf(name: 'load' | 'run'): RemedyWording {
    return commandWording(this.#command.parent?.commands.find((each) => each.name() === name) as Command);
  }

  warehouse(): Promise<Warehouse | undefined> {
    this.#warehouse ??= (async () => {
      const path = findConfig(this.#flags.config, this.io.cwd);
      return path === undefined ? undefined : (await import('./load-config.js')).loadConfig(path);
    })();
    return this.#warehouse;
  }

  async requiredWarehouse(): Promise<Warehouse> {
    const warehouse = await this.warehouse();
    if (warehouse) return warehouse;
    throw new RedError(
      'CONFIG_NOT_FOUND',
      `\`red ${this.#command.name()}\` needs a red.config.ts in this folder, or --config. \`red init\` writes one.`,
    );
  }

  /** An existing warehouse, whatever the configuration says. */
  toRead(): Promise<Database> {
    return this.#open({ create: false });
  }

  /** An existing warehouse, which takes changes of structure only if the configuration allows them. */
  async toChange(): Promise<Database> {
    return this.#open({ create: false, automaticChanges: (await this.warehouse())?.automaticChanges });
  }

  /** A server is planned on as it is, even without a warehouse. Gives nothing for a folder that has none. */
  toPlan(): Promise<Database | undefined> {
    return 'url' in this.place ? this.#open({ create: 'on apply' }) : this.ifExisting(this.toRead());
  }

  /** Gives nothing where there is no warehouse yet. */
  ifExisting(open: Promise<Database>): Promise<Database | undefined> {
    return open.catch((error: unknown) => {
      if (error instanceof RedError && error.code === 'WAREHOUSE_NOT_FOUND') return undefined;
      throw error;
    });
  }

  /** Creates the warehouse if there is none. Applying a definition may always change it. */
  async orCreated(purpose: 'to load' | 'to apply'): Promise<Database> {
    const automaticChanges = purpose === 'to apply' || (await this.warehouse())?.automaticChanges !== false;
    const existing = await this.ifExisting(this.#open({ create: false, automaticChanges }));
    if (existing) return existing;
    if (!automaticChanges) {
      throw new RedError(
        'APPLY_NEEDED',
        'There is no warehouse yet, and automatic changes are off. Run `red apply`.',
      );
    }
    const { place } = this;
    this.output.say(
      `Creating a warehouse ${'folder' in place ? `in the folder ${relative(this.io.cwd, place.folder) || '.'}` : 'on the server'}.`,
    );
    return this.#open({});
  }

  async #open(options: Omit<DatabaseOptions, 'prefix'>): Promise<Database> {
    this.#database ??= await openPlace(this.place, { ...options, prefix: this.prefix }, this.signal);
    return this.#database;
  }

  async close(): Promise<void> {
    if (!this.io.database) await this.#database?.close();
  }
}
