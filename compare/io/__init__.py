"""Reading files: tables of data, and the draws that samplers save."""
