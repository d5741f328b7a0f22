export interface Dataset {
  readonly name: string;
  readonly description: string | undefined;
  readonly tables: readonly string[];
}

export interface DatasetDefinition {
  readonly name: string;
  readonly description?: string | undefined;
  /** Takes the place of its present tables. */
  readonly tables?: readonly string[] | undefined;
}

export interface DatasetStore {
  /** What the definition leaves out stays as it is. */
  define(definition: DatasetDefinition): Promise<void>;
  remove(name: string): Promise<boolean>;
  list(): Promise<Dataset[]>;
}
