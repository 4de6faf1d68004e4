"""The ICD-9 group classifier, on files and in a study."""
