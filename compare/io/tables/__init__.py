"""From a text file or a workbook to columns. Files of data and of draws both come through here."""
