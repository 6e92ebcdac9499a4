/** The functions of bindings/plain/session.cpp and threads.cpp. A negative result is a fault. */
export interface RuntimeExports {
  _listOperators(): number;
  _beginModel(size: number, keepsData: number): number;
  _readModel(chunk: number, size: number): number;
  _skipInModel(): number;
  _endModel(): number;
  _checkModel(): number;
  _readExternalData(file: number, chunk: number, size: number): number;
  _startSession(skippedPasses: number, seed: number): number;
  _feedSession(input: number, tensor: number, declared: number): number;
  _runSession(milliseconds: number): number;
  _outputOfSession(index: number): number;
  _resetSession(): void;
  _extendsCache(later: number, earlier: number): number;
  _startProfile(): void;
  _endProfile(): number;
  _setThreads(count: number): void;
  _serve(thread: number, stackTop: number): void;
  _dismissWorkers(): void;
}
