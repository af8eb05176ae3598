- id: norconex-configcheck
  name: Check Norconex configs
  description: Checks every crawler config when a config, a fragment or a variables file changes.
  entry: norconex-py configcheck
  language: python
  # A changed fragment is only checked through the configs that use it, so the hook takes folders.
  args: ["."]
  pass_filenames: false
  files: \.(xml|variables|properties|map)$
