/** Only a CommonJS loader defines it. */
declare var module: { exports: unknown } | undefined;
