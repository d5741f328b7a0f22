import { relative, resolve } from 'node:path';
import type { Status, Warehouse } from '@red/automation';
import { type Database, type DatabaseOptions, RedError, type RemedyWording, reword } from '@red/core';
import type { Command } from 'commander';
import type { Io } from '../io.js';
import { exactJson } from '../output/exact-json.js';
import type { Output } from '../output/output.js';
import { type Format, type Listing, printListing } from '../output/print-listing.js';
import { commandWording } from '../output/remedy-wording.js';
import { type DatabaseLocation, databaseLocation, openLocation } from './database-location.js';
import { findConfig } from './find-config.js';

interface CommonFlags {
  readonly format: Format;
  readonly exact?: boolean;
  readonly user?: string;
  readonly yes?: boolean;
  readonly db?: string;
  readonly prefix?: string;
  readonly config?: string | false;
}

/** What a command's handler works with. The database is opened, and the configuration read, on first use. */
export class Session {
  readonly io: Io;
  readonly signal: AbortSignal | undefined;
  readonly flags: CommonFlags;
  #database: Database | undefined;
  #warehouse: Promise<Warehouse | undefined> | undefined;

  constructor(
    private readonly command: Command,
    readonly output: Output,
  ) {
    this.io = output.io;
    this.signal = this.io.signal;
    this.flags = command.optsWithGlobals();
    this.#database = this.io.database;
  }

  print<Item extends object>(listing: Listing<Item>): Promise<void> {
    return printListing(this.output, this.flags, listing);
  }

  /** Prints `result` if the format is JSON, and otherwise the listing. */
  async printResult<Item extends object>(result: object, listing: Listing<Item>): Promise<void> {
    if (this.flags.format === 'json') await this.output.write(`${exactJson(result, 2)}\n`);
    else await this.print(listing);
  }

  /** As `printResult`, but only for JSON and CSV. For a person, the command has already said what it did. */
  async printForPrograms<Item extends object>(result: object, listing: Listing<Item>): Promise<void> {
    if (this.flags.format !== 'table') await this.printResult(result, listing);
  }

  path(given: string): string {
    return resolve(this.io.cwd, given);
  }

  /** The author for the log. */
  get user(): string | undefined {
    return this.flags.user ?? (this.io.env.USER || this.io.env.USERNAME || undefined);
  }

  get location(): DatabaseLocation {
    return databaseLocation(this.flags.db, this.io);
  }

  get wording(): RemedyWording {
    return commandWording(this.command);
  }

  /** The wording of another command. A stored message is worded for the command that would repeat the work. */
  wordingOf(name: 'load' | 'run'): RemedyWording {
    return commandWording(this.command.parent?.commands.find((each) => each.name() === name) as Command);
  }

  /** The status with its reasons in the wording of the command that would repeat the failed work. */
  rewordStatus(status: Status): Status {
    const worded = <Entry extends Status['tables' | 'jobs'][number]>(entry: Entry): Entry => {
      const { reason, remedies = [] } = entry;
      const wording = this.wordingOf(entry.job === undefined ? 'load' : 'run');
      return { ...entry, reason: reason && reword({ message: reason, remedies }, wording) };
    };
    return { ...status, tables: status.tables.map(worded), jobs: status.jobs.map(worded) };
  }

  warehouse(): Promise<Warehouse | undefined> {
    this.#warehouse ??= (async () => {
      const path = findConfig(this.flags.config, this.io.cwd);
      return path === undefined ? undefined : (await import('./load-config.js')).loadConfig(path);
    })();
    return this.#warehouse;
  }

  async requiredWarehouse(): Promise<Warehouse> {
    const warehouse = await this.warehouse();
    if (warehouse) return warehouse;
    throw new RedError(
      'CONFIG_NOT_FOUND',
      `\`red ${this.command.name()}\` needs a red.config.ts in this folder, or --config. \`red init\` writes one.`,
    );
  }

  /** Opens an existing warehouse, without reading the configuration. */
  openToRead(): Promise<Database> {
    return this.#open({ create: false });
  }

  /** Opens an existing warehouse. Its structure can change only if the configuration allows automatic changes. */
  async openToChange(): Promise<Database> {
    return this.#open({ create: false, automaticChanges: (await this.warehouse())?.automaticChanges });
  }

  /** Opens a server even if it has no warehouse. Returns nothing for a folder that has none. */
  openToPlan(): Promise<Database | undefined> {
    return 'url' in this.location ? this.#open({ create: 'on apply' }) : this.ifExisting(this.openToRead());
  }

  /** Returns nothing, instead of throwing, if there is no warehouse yet. */
  ifExisting(open: Promise<Database>): Promise<Database | undefined> {
    return open.catch((error: unknown) => {
      if (error instanceof RedError && error.code === 'WAREHOUSE_NOT_FOUND') return undefined;
      throw error;
    });
  }

  /** Opens the warehouse, and creates it if there is none. `red apply` may do so even with automatic changes off. */
  async openOrCreate(purpose: 'to load' | 'to apply'): Promise<Database> {
    const automaticChanges = purpose === 'to apply' || (await this.warehouse())?.automaticChanges !== false;
    const existing = await this.ifExisting(this.#open({ create: false, automaticChanges }));
    if (existing) return existing;
    if (!automaticChanges) {
      const message = 'There is no warehouse yet, and automatic changes are off. Run `red apply`.';
      throw new RedError('APPLY_NEEDED', message);
    }
    const { location } = this;
    const folder = 'folder' in location && (relative(this.io.cwd, location.folder) || '.');
    this.output.say(`Creating a warehouse ${folder ? `in the folder ${folder}` : 'on the server'}.`);
    return this.#open({});
  }

  async #open(options: Omit<DatabaseOptions, 'prefix'>): Promise<Database> {
    this.#database ??= await openLocation(
      this.location,
      { ...options, prefix: this.flags.prefix },
      this.signal,
    );
    return this.#database;
  }

  async close(): Promise<void> {
    if (!this.io.database) await this.#database?.close();
  }
}
