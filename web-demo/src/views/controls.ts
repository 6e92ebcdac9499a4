import { html } from 'lit-html';
import { live } from 'lit-html/directives/live.js';
import { dropped, type Picked, picked } from '../dropped-files';

export const inputOf = (event: Event) => event.currentTarget as HTMLInputElement;

/** A button that picks files, and takes those that are dropped on it. */
export function filePicker(
  id: string,
  label: string,
  take: (files: Promise<Picked>) => void,
  { isFolder = false } = {},
) {
  function onChange(event: Event) {
    const input = inputOf(event);
    if (input.files?.length) take(Promise.resolve(picked(input.files)));
    // So that the same file can be picked again.
    input.value = '';
  }
  function onDrop(event: DragEvent) {
    event.preventDefault();
    event.stopPropagation();
    document.body.classList.remove('dragging');
    if (event.dataTransfer?.types.includes('Files')) take(dropped(event.dataTransfer));
  }
  return html`<label class="button" @drop=${onDrop}>${label}<input id=${id} type="file" multiple ?webkitdirectory=${isFolder} @change=${onChange} /></label>`;
}

export const checkbox = (
  id: string,
  label: string,
  isChecked: boolean,
  set: (isChecked: boolean) => void,
) =>
  html`<label><input id=${id} type="checkbox" .checked=${live(isChecked)} @change=${(event: Event) => set(inputOf(event).checked)} /> ${label}</label>`;

export const choice = <T extends string | number>(
  id: string,
  label: string,
  options: readonly T[],
  chosen: T,
  set: (option: T) => void,
) =>
  html`<label>${label}
    <select id=${id} @change=${(event: Event) => set(options[(event.currentTarget as HTMLSelectElement).selectedIndex])}>
      ${options.map((option) => html`<option .selected=${option === chosen}>${option}</option>`)}
    </select>
  </label>`;
