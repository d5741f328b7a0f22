/** A named group of tables. */
export interface Dataset {
  readonly name: string;
  readonly description: string | undefined;
  readonly tables: readonly string[];
}

/** What `defineDataset` takes. A property that is left out keeps its stored value. */
export interface DatasetDefinition {
  readonly name: string;
  readonly description?: string | undefined;
  /** Replaces the data set's list of tables. */
  readonly tables?: readonly string[] | undefined;
}

export interface DatasetStore {
  define(definition: DatasetDefinition): Promise<void>;
  remove(name: string): Promise<boolean>;
  list(): Promise<Dataset[]>;
}
